#include "server/settings.h"

#include "api/share_list.h"
#include "common/paths.h"
#include "crypto/parallel.h"
#include "server/logging.h"

namespace leafsign {
namespace {

constexpr uint64_t kMostThreads = 1024;
constexpr uint64_t kMostCalls = 16384;

void AddClusterFlags(CLI::App& command, EtcdOptions& etcd, StoreOptions& store) {
  CLI::Option* urls = command.add_option("--etcd", etcd.urls,
                                         "URLs of the etcd members that are a cluster's witness");
  urls->delimiter(',')->default_str("");
  for (CLI::Option* option :
       {command.add_option("--etcd-ca", etcd.tls.authorities,
                           "Who issued their certificates, in PEM"),
        command.add_option("--etcd-cert", etcd.tls.certificate,
                           "A client certificate for them, in PEM"),
        command.add_option("--etcd-key", etcd.tls.private_key, "That certificate's key, in PEM"),
        command.add_option("--etcd-prefix", etcd.prefix, "Where the cluster's rows are"),
        AddNumber(command, "--slot", store.slot, "This replica's number, from 0"),
        AddNumber(command, "--slots", store.slots, "How many replicas share a new key's leaves", 1,
                  kShares)}) {
    option->needs(urls);
  }
}

std::string ApiServerOfPod() {
  const char* host = secure_getenv("KUBERNETES_SERVICE_HOST");
  const char* port = secure_getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) {
    return "";
  }
  return std::strchr(host, ':') != nullptr ? fmt::format("https://[{}]:{}", host, port)
                                           : fmt::format("https://{}:{}", host, port);
}

}  // namespace

void AddMasterKeyFlags(CLI::App& command, const std::string& prefix, MasterKeyOptions& key) {
  const auto add = [&](const std::string& name, std::string& value, const std::string& help) {
    return command.add_option("--" + prefix + name, value, help);
  };
  key.token.key_label = "leafsign";
  auto* file = add("master-key-file", key.key_file, "A file of 64 hexadecimal digits")
                   ->check(ExpandedPath());
  auto* passphrase = add("master-passphrase-file", key.passphrase_file,
                         "A file with a passphrase, in place of a key file");
  auto* module =
      add("pkcs11-module", key.token.module, "A PKCS#11 library whose token holds the master key");
  auto* token = add("pkcs11-token", key.token.token_label, "That token's label");
  auto* pin = add("pkcs11-pin-file", key.token.pin_file, "A file with that token's user PIN");
  auto* label = add("pkcs11-key", key.token.key_label, "The master key's label in that token");
  passphrase->excludes(file);
  module->excludes(file)->excludes(passphrase)->needs(token)->needs(pin);
  for (CLI::Option* option : {token, pin, label}) {
    option->needs(module);
    YieldTo(option, file);
    YieldTo(option, passphrase);
  }
}

Settings::Settings() {
  store.data_directory = DefaultDataDirectory();
  store.witness_directory = DefaultWitnessDirectory();
  store.threads = AvailableCores();
  master.key_file = DefaultMasterKeyFile();
  serve.listen = {DefaultAddress()};
  runtime_directory = DefaultRuntimeDirectory();
  kubernetes.server = ApiServerOfPod();
}

void Settings::AddStoreFlags(CLI::App& command) {
  command.option_defaults()->always_capture_default();
  command.add_option("--log-format", log_format, "For standard error")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  command.add_option("--data-dir", store.data_directory, "Holds the journal")
      ->check(ExpandedPath());
  command
      .add_option("--witness-dir", store.witness_directory,
                  "Holds the witness; best on another volume")
      ->check(ExpandedPath());
  command.add_flag("--ephemeral", store.ephemeral,
                   "Allow tmpfs and overlayfs, for a throwaway store");
  command.add_option("--anchor", anchor, "What shows that the disks were not rolled back")
      ->transform(CLI::IsMember({"memory", "tpm", "kubernetes", "none"}, CLI::ignore_case));
  command.add_option("--runtime-dir", runtime_directory, "A tmpfs folder for the memory anchor")
      ->check(ExpandedPath());
  command.add_option("--tpm-tcti", tpm_tcti, "How tpm2-tss reaches the TPM anchor");
  command.add_option("--kubernetes-server", kubernetes.server, "The API server, if not the pod's");
  command.add_option("--kubernetes-account-dir", kubernetes.account_directory,
                     "Holds the ca.crt, namespace and token for it");
  command.add_option("--kubernetes-object", kubernetes.object,
                     "The anchor's name there; one for each store");
  AddMasterKeyFlags(command, "", master);
  AddClusterFlags(command, etcd, store);
}

void Settings::AddServeFlags(CLI::App& command) {
  command.add_option("--listen", serve.listen, "unix:PATH, or HOST:PORT with TLS; may be repeated")
      ->delimiter(',');
  command.add_option("--tls-cert", serve.tls.certificate, "The daemon's certificate chain, in PEM");
  command.add_option("--tls-key", serve.tls.private_key, "That certificate's key, in PEM");
  command.add_option("--client-ca", serve.tls.authorities,
                     "Who may issue callers' certificates, in PEM");
  command.add_option("--metrics-listen", serve.metrics_listen, "HOST:PORT for /metrics, or off");
  AddNumber(command, "--threads", store.threads, "The most cores that one key may use", 1,
            kMostThreads);
  AddNumber(command, "--max-calls", serve.max_calls,
            "Calls under way; one caller gets half for one key", 2, kMostCalls);
  AddNumber(command, "--max-batch", store.max_batch, "The most leaves to reserve at once", 1)
      ->default_str("");
  AddNumber(command, "--stall-seconds", serve.stall_seconds,
            "Ends a call whose client is silent for this long", 1);
  command.add_option("--spool-dir", serve.spool.directory, "Where streamed messages wait")
      ->check(ExpandedPath());
  AddNumber(command, "--spool-bytes", serve.spool.total_bytes, "The most that may wait there");
  AddNumber(command, "--max-stream-bytes", serve.spool.largest_message,
            "The longest streamed message");
}

Status Settings::Apply() {
  StartLogging(log_format == "json");
  master.token.refusal_file = store.data_directory + "/refused-pin";
  if (store.slot >= store.slots) {
    return Error(Code::kInvalidArgument, "--slot must be less than --slots");
  }
  if (!etcd.urls.empty()) {
    ASSIGN_OR_RETURN(store.shared_table, OpenEtcd(etcd));
  }
  return absl::OkStatus();
}

Status Settings::OpenAnchor() {
  if (store.shared_table || anchor == "none") {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(store.anchor, anchor == "memory" ? OpenMemoryAnchor(runtime_directory)
                                 : anchor == "tpm"  ? MakeTpmAnchor(tpm_tcti)
                                                    : OpenKubernetesAnchor(kubernetes));
  return absl::OkStatus();
}

}  // namespace leafsign
