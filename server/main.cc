#include "api/limits.h"
#include "api/rpc.h"
#include "api/share_list.h"
#include "common/flags.h"
#include "common/paths.h"
#include "common/pending_file.h"
#include "crypto/dispatch.h"
#include "crypto/hasher.h"
#include "crypto/parallel.h"
#include "server/access/rules_parser.h"
#include "server/etcd.h"
#include "server/logging.h"
#include "server/serve.h"
#include "server/state/maintenance.h"

namespace leafsign {
namespace {

void AddMasterKeyFlags(CLI::App& command, const std::string& prefix, MasterKey& key) {
  const auto add = [&](const std::string& name, std::string& value, const std::string& help) {
    return command.add_option("--" + prefix + name, value, help)->capture_default_str();
  };
  key.token.key_label = "leafsign";
  auto* file = add("master-key-file", key.key_file, "A file of 64 hexadecimal digits");
  auto* passphrase = add("master-passphrase-file", key.passphrase_file,
                         "A file with a passphrase, in place of a key file");
  auto* module =
      add("pkcs11-module", key.token.module, "A PKCS#11 library whose token holds the master key");
  auto* token = add("pkcs11-token", key.token.token_label, "That token's label");
  auto* pin = add("pkcs11-pin-file", key.token.pin_file, "A file with that token's user PIN");
  add("pkcs11-key", key.token.key_label, "The master key's label in that token")->needs(module);
  passphrase->excludes(file);
  module->excludes(file)->excludes(passphrase)->needs(token)->needs(pin);
  token->needs(module);
  pin->needs(module);
}

class Daemon {
 public:
  Daemon() {
    store_.data_directory = DefaultDataDirectory();
    store_.witness_directory = DefaultWitnessDirectory();
    store_.threads = AvailableCores();
    master_.key_file = DefaultMasterKeyFile();
    serve_.listen = {DefaultAddress()};

    AddCommands();
  }

  int Run(int argc, char** argv) { return program_.Run(argc, argv); }

 private:
  void AddCommands() {
    AddExamples(program_.root(), {"leafsignd init && leafsignd serve",
                                  "leafsignd serve --config /etc/leafsign/leafsignd.toml"});
    CLI::App& init =
        Add("init", "Make a store, and a master key if there is none", [&] { return Init(); });
    init.add_option("--create-until", create_until_,
                    "After this time, a missing store counts as lost, and none is made");
    AddExamples(init, {"leafsignd init --data-dir data --witness-dir /mnt/other/witness"});

    CLI::App& serve = Add("serve", "Sign and verify until SIGTERM", [&] { return RunServer(); });
    AddServeFlags(serve);
    AddExamples(serve, {"leafsignd serve",
                        "leafsignd serve --config rules.toml --listen 0.0.0.0:7443 --tls-cert "
                        "tls.crt --tls-key tls.key"});

    CLI::App& check =
        Add("check", "Find faults in the flags, access rules and TLS files of `serve`",
            [&] { return Check(); });
    AddServeFlags(check);
    AddExamples(check, {"leafsignd check --config leafsignd.toml"});

    CLI::App& token = program_.Add(program_.root(), "new-token",
                                   "Make a bearer token, and print its table for the config file",
                                   [&] { return NewToken(); });
    token.add_option("NAME", token_name_, "Rules will call its bearer token:NAME")->required();
    token.add_option("-o,--output", token_file_, "A new file for the token itself")->required();
    AddExamples(token, {"leafsignd new-token ci -o ci.token >>leafsignd.toml"});

    CLI::App& restore =
        Add("restore", "Make a backup the journal of a stopped store", [&] { return Restore(); });
    restore.add_option("BACKUP", backup_, "From `leafsign backup`")->required();
    AddExamples(restore, {"leafsignd restore leafsign.backup"});

    AddExamples(Add("seed-etcd",
                    "Give an etcd that has lost everything back to a stopped replica's cluster",
                    [&] { return Seed(); }),
                {"leafsignd seed-etcd --etcd https://etcd.example.org:2379 --slot 0 --slots 3"});

    CLI::App& change = Add("change-master-key",
                           "Put a stopped store under the master key that the --new-* flags name",
                           [&] { return ChangeKey(); });
    AddMasterKeyFlags(change, "new-", new_master_);
    AddExamples(change, {"leafsignd change-master-key --new-master-key-file new.key"});
  }

  CLI::App& Add(const std::string& name, const std::string& description, Program::Action action) {
    CLI::App& command = program_.Add(program_.root(), name, description,
                                     [this, act = std::move(action)]() -> Status {
                                       StartLogging(log_format_ == "json");
                                       serve_.config_file = program_.config_file();
                                       RETURN_IF_ERROR(JoinCluster());
                                       return act();
                                     });
    command.add_option("--log-format", log_format_, "For standard error")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case))
        ->capture_default_str();
    command.add_option("--data-dir", store_.data_directory, "Holds the journal")
        ->capture_default_str();
    command
        .add_option("--witness-dir", store_.witness_directory,
                    "Holds the witness; best on another volume")
        ->capture_default_str();
    command.add_flag("--ephemeral", store_.ephemeral,
                     "Allow tmpfs and overlayfs, for a throwaway store");
    AddMasterKeyFlags(command, "", master_);
    AddClusterFlags(command);
    return command;
  }

  void AddClusterFlags(CLI::App& command) {
    CLI::Option* etcd = command
                            .add_option("--etcd", etcd_.urls,
                                        "URLs of the etcd members that are a cluster's witness")
                            ->delimiter(',');
    const auto add = [&](const std::string& flag, auto& value, const std::string& help) {
      return command.add_option(flag, value, help)->needs(etcd);
    };
    add("--etcd-ca", etcd_.tls.authorities, "Who issued their certificates, in PEM");
    add("--etcd-cert", etcd_.tls.certificate, "A client certificate for them, in PEM");
    add("--etcd-key", etcd_.tls.private_key, "That certificate's key, in PEM");
    add("--etcd-prefix", etcd_.prefix, "Where the cluster's rows are")->capture_default_str();
    add("--slot", store_.slot, "This replica's number, from 0")->transform(Decimal());
    add("--slots", store_.slots, "How many replicas share a new key's leaves (1)")
        ->transform(Decimal())
        ->check(CLI::Range(1, kShares));
  }

  Status JoinCluster() {
    if (store_.slot >= store_.slots) {
      return Error(Code::kInvalidArgument, "--slot must be less than --slots");
    }
    if (!etcd_.urls.empty()) {
      ASSIGN_OR_RETURN(store_.shared_table, OpenEtcd(etcd_));
    }
    return absl::OkStatus();
  }

  void AddServeFlags(CLI::App& serve) {
    constexpr unsigned kMostThreads = 1024;
    constexpr int kMostCalls = 16384;
    serve.option_defaults()->always_capture_default();
    serve
        .add_option("--listen", serve_.listen, "unix:PATH, or HOST:PORT with TLS; may be repeated")
        ->delimiter(',');
    serve.add_option("--tls-cert", serve_.tls.certificate,
                     "The daemon's certificate chain, in PEM");
    serve.add_option("--tls-key", serve_.tls.private_key, "That certificate's key, in PEM");
    serve.add_option("--client-ca", serve_.tls.authorities,
                     "Who may issue callers' certificates, in PEM");
    serve
        .add_option("--max-calls", serve_.max_calls,
                    "Calls under way; one caller gets half for one key")
        ->transform(Decimal())
        ->check(CLI::Range(2, kMostCalls));
    serve
        .add_option("--stall-seconds", serve_.stall_seconds,
                    "Ends a stream whose client is silent for this long")
        ->transform(Decimal())
        ->check(CLI::Range(1, INT32_MAX));
    serve.add_option("--metrics-listen", serve_.metrics_listen, "HOST:PORT for /metrics, or off");
    serve.add_option("--threads", store_.threads, "The most cores that one key may use")
        ->transform(Decimal())
        ->check(CLI::Range(1U, kMostThreads));
    serve.add_option("--max-batch", store_.max_batch, "The most leaves to reserve at once")
        ->default_str("")
        ->transform(Decimal())
        ->check(CLI::PositiveNumber);
    serve.add_option("--spool-dir", serve_.spool.directory, "Where streamed messages wait");
    serve.add_option("--spool-bytes", serve_.spool.total_bytes, "The most that may wait there")
        ->transform(Decimal());
    serve
        .add_option("--max-stream-bytes", serve_.spool.largest_message,
                    "The longest streamed message")
        ->transform(Decimal());
  }

  Status Init() {
    if (!create_until_.empty() &&
        !absl::ParseTime(absl::RFC3339_full, create_until_, &store_.create_until, nullptr)) {
      return Error(Code::kInvalidArgument,
                   "--create-until takes a time such as 2030-01-31T12:00:00Z");
    }
    ASSIGN_OR_RETURN(const bool made, InitialiseStore(store_, master_));
    fmt::print("{} {}.\n",
               made ? "Made a store in" : "Changed nothing: there is already a store in",
               Quoted(store_.data_directory));
    if (made) {
      fmt::print(
          "Keep a copy of its master key apart from its backups. Without that key, every key is "
          "lost.\n");
    }
    return absl::OkStatus();
  }

  Status RunServer() {
    ASSIGN_OR_RETURN(store_.code_path, ChooseCodePath());
    return Serve(serve_, store_, master_);
  }

  Status Check() const {
    ASSIGN_OR_RETURN(const std::string summary, CheckOptions(serve_));
    fmt::print("The config is sound. It serves on {}.\n", summary);
    return absl::OkStatus();
  }

  Status NewToken() const {
    if (!CheckKeyName(token_name_).ok() || token_file_ == "-") {
      return Error(Code::kInvalidArgument,
                   "a token needs a file, and a name of 1 to 128 characters of A-Za-z0-9._-");
    }
    const std::string token = "leafsign_" + Hex(RandomString(32));
    ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(token_file_, S_IRUSR | S_IWUSR));
    RETURN_IF_ERROR(file.Finish(token + "\n", PendingFile::Existing::kRefuse));
    fmt::print("\n[[token]]\nname = \"{}\"\nsha256 = \"{}\"\n", token_name_,
               Hex(AsString(Sha256Of({AsBytes(token)}))));
    return absl::OkStatus();
  }

  Status Restore() {
    ASSIGN_OR_RETURN(const std::string former, RestoreJournal(store_, master_, backup_));
    fmt::print("Restored {}.\n", Quoted(backup_));
    if (!former.empty()) {
      fmt::print("The former journal is now {}.\n", Quoted(former));
    }
    return absl::OkStatus();
  }

  Status Seed() const {
    RETURN_IF_ERROR(SeedEtcd(store_, master_));
    fmt::print("etcd is this cluster's again. The replicas will put the keys back.\n");
    return absl::OkStatus();
  }

  Status ChangeKey() {
    if (new_master_.key_file.empty() && new_master_.passphrase_file.empty() &&
        new_master_.token.module.empty()) {
      return Error(
          Code::kInvalidArgument,
          "give --new-master-key-file, --new-master-passphrase-file or --new-pkcs11-module");
    }
    RETURN_IF_ERROR(ChangeMasterKey(store_, master_, new_master_));
    fmt::print(
        "Changed the master key. Older backups still need the old one, so take a new backup.\n");
    return absl::OkStatus();
  }

  Program program_{"leafsignd", "Holds hash-based signing keys, and signs and verifies over gRPC.",
                   kRuleTables};
  StoreOptions store_;
  MasterKey master_;
  MasterKey new_master_;
  ServeOptions serve_;
  EtcdOptions etcd_;
  std::string log_format_ = "text";
  std::string create_until_;
  std::string backup_;
  std::string token_name_;
  std::string token_file_;
};

}  // namespace
}  // namespace leafsign

int main(int argc, char** argv) {
  leafsign::HideProcessMemory();
  umask(S_IRWXG | S_IRWXO);
  leafsign::SetUpRpcLibraries();
  return leafsign::Daemon().Run(argc, argv);
}
