// A client sends back the newest receipts that it has for a key. That is how a store notices that
// it has been rolled back together with its witness.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "client/state_files.h"
#include "leafsign/v1/signer_service.pb.h"

namespace leafsign {

// Keeps the last receipt for each key version from each store: in memory, and in files if it is
// given a directory. Safe to call from several threads.
class Receipts {
 public:
  Receipts(std::string directory, std::string_view server);

  // Those of the newest versions come first.
  std::vector<std::string> Of(const std::string& key);
  std::vector<std::string> OfAllKeys();
  void Keep(const std::string& key, const v1::SignResponse& response);

  // Writes the receipts that have changed.
  Status Save();

 private:
  struct Entry {
    std::string receipt;
    bool saved = true;
  };
  using Entries = std::map<std::string, Entry, std::greater<>>;  // By the names of their files.
  Entries& EntriesOf(const std::string& key);                    // Needs `mutex_`.

  StateFiles files_;
  std::string server_tag_;
  std::mutex mutex_;
  std::map<std::string, Entries> by_key_;
};

}  // namespace leafsign
