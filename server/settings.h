// The daemon's flags.
#pragma once

#include "common/flags.h"
#include "server/rpc/etcd.h"
#include "server/serve.h"
#include "server/state/anchor/anchor.h"

namespace leafsign {

struct Settings {
  Settings();  // With the defaults.

  // What every command on a store takes.
  void AddStoreFlags(CLI::App& command);
  void AddServeFlags(CLI::App& command);
  // Once the flags are read: starts the log, and gives the store its etcd.
  Status Apply();
  // Gives a store without etcd its anchor.
  Status OpenAnchor();

  StoreOptions store;
  MasterKeyOptions master;
  ServeOptions serve;
  EtcdOptions etcd;
  std::string anchor = "memory";
  std::string runtime_directory;
  std::string tpm_tcti = "device:/dev/tpmrm0";
  KubernetesOptions kubernetes;
  std::string log_format = "text";
};

// `prefix` goes in front of each flag's name.
void AddMasterKeyFlags(CLI::App& command, const std::string& prefix, MasterKeyOptions& key);

}  // namespace leafsign
