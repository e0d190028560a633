#include <filesystem>

#include "api/limits.h"
#include "client/cli/causes.h"
#include "client/cli/files.h"
#include "client/cli/session.h"
#include "crypto/catalogue.h"
#include "crypto/dispatch.h"
#include "crypto/key_file.h"
#include "crypto/key_set.h"

namespace leafsign {
namespace {

struct VerifyFlags {
  std::string key;
  uint32_t version = 0;
  std::vector<std::string> public_keys;
  std::optional<std::string> algorithm;
  std::vector<std::string> files;
  std::optional<std::string> signature;
  std::optional<std::string> counter;
  bool rapid = false;
  std::string context;
  std::string prehash;
};

// Verifies files, and reports on them in their order.
class Verifier {
 public:
  Verifier(Session& session, const VerifyFlags& flags) : session_(session), flags_(flags) {}

  Status VerifyAll() {
    ASSIGN_OR_RETURN(prehash_, FindPrehash(flags_.prehash));
    RETURN_IF_ERROR(flags_.key.empty() ? LoadPublicKeys() : LookUpKey());
    Status status;
    for (size_t i = 0; i < flags_.files.size() && status.ok(); ++i) {
      status = Add(flags_.files[i]);
    }
    RETURN_IF_ERROR(SendBatch());
    return status.ok() ? verdict_ : status;
  }

 private:
  Status LoadPublicKeys() {
    ASSIGN_OR_RETURN(path_, ChooseCodePath());
    const Algorithm* algorithm = nullptr;
    if (flags_.algorithm) {
      ASSIGN_OR_RETURN(algorithm, FindAlgorithm(*flags_.algorithm));
    }
    for (const std::string& file : flags_.public_keys) {
      ASSIGN_OR_RETURN(const std::string encoded, ReadUpTo(file, kLargestKeyFile));
      const StatusOr<std::vector<PublicKey>> keys = ReadPublicKeys(AsBytes(encoded), algorithm);
      if (!keys.ok()) {
        return Error(keys.status().code(), "{}: {}", Quoted(file), MessageOf(keys.status()));
      }
      keys_.insert(keys_.end(), keys->begin(), keys->end());
    }
    ASSIGN_OR_RETURN(offline_, KeySet::For(keys_, AsBytes(flags_.context), prehash_, rapid_));
    return absl::OkStatus();
  }

  Status LookUpKey() {
    ASSIGN_OR_RETURN(Client * client, session_.client());
    ASSIGN_OR_RETURN(const auto response, client->GetKey(flags_.key, flags_.version));
    rapid_ = rapid_ || response.key().rapid_effort() > 0;
    for (const v1::KeyVersion& version : response.key().versions()) {
      // They only help to explain a verdict, and a newer daemon may have sets that this lacks.
      if (const auto key = PublicKey::FromDer(AsBytes(version.public_key())); key.ok()) {
        const bool tried = flags_.version == 0 || flags_.version == version.version();
        (tried ? keys_ : other_keys_).push_back(*key);
      }
    }
    return absl::OkStatus();
  }

  Status Add(const std::string& file) {
    ASSIGN_OR_RETURN(Input input, Input::Open(file));
    v1::VerifyRequest request;
    ASSIGN_OR_RETURN(*request.mutable_signature(),
                     ReadUpTo(flags_.signature.value_or(file + ".sig"), kLargestSignature));
    if (rapid_) {
      ASSIGN_OR_RETURN(*request.mutable_counter(),
                       ReadUpTo(flags_.counter.value_or(file + ".counter"), kCounterSize));
    }
    RETURN_IF_ERROR(input.Digest(prehash_, progress_));
    return offline_ ? VerifyHere(input, request) : AskDaemon(input, std::move(request));
  }

  Status VerifyHere(Input& input, const v1::VerifyRequest& request) {
    RETURN_IF_ERROR(offline_->size() > 1 ? input.MakeRereadable() : absl::OkStatus());
    Status read;
    const std::optional<size_t> signer =
        offline_->FindSigner(path_, input.AsMessage(progress_, read), AsBytes(request.signature()),
                             AsBytes(request.counter()));
    RETURN_IF_ERROR(read);
    v1::VerifyResponse response;
    response.set_valid(signer.has_value());
    return Deliver(request, response);
  }

  Status AskDaemon(Input& input, v1::VerifyRequest request) {
    const size_t size = input.start().size() + request.signature().size();
    if (batch_.items_size() == kLargestBatch || batch_bytes_ + size > kLargestMessage) {
      RETURN_IF_ERROR(SendBatch());
    }
    request.set_key(flags_.key);
    request.set_key_version(flags_.version);
    request.set_context(flags_.context);
    request.set_prehash(flags_.prehash);
    if (!input.small()) {
      ASSIGN_OR_RETURN(Client * client, session_.client());
      const auto message = [&](const ChunkSink& sink) { return input.Read(sink, progress_); };
      return Deliver(request, client->VerifyStream(request, message));
    }
    request.set_message(input.start());
    *batch_.add_items() = std::move(request);
    batch_bytes_ += size;
    return absl::OkStatus();
  }

  Status SendBatch() {
    const v1::VerifyBatchRequest batch = std::exchange(batch_, {});
    batch_bytes_ = 0;
    if (batch.items().empty()) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(Client * client, session_.client());
    ASSIGN_OR_RETURN(const auto outcomes, client->VerifyBatch(batch));
    for (int i = 0; i < batch.items_size(); ++i) {
      RETURN_IF_ERROR(Deliver(batch.items(i), outcomes[i]));
    }
    return absl::OkStatus();
  }

  std::string CauseFor(const std::string& file, const v1::VerifyRequest& request) const {
    Rejection rejection = {.keys = keys_,
                           .other_keys = other_keys_,
                           .signature = request.signature(),
                           .counter = rapid_ ? std::optional(request.counter()) : std::nullopt,
                           .context = flags_.context,
                           .prehash = prehash_,
                           .may_be_rapid = offline_ && !rapid_};
    if (std::error_code ignored;
        file != "-" && std::filesystem::file_size(file, ignored) <= kLargestMessage) {
      if (StatusOr<std::string> message = ReadUpTo(file, kLargestMessage); message.ok()) {
        rejection.message = *std::move(message);
      }
    }
    return LikelyCause(rejection);
  }

  Status Deliver(const v1::VerifyRequest& request, const StatusOr<v1::VerifyResponse>& response) {
    RETURN_IF_ERROR(response.status());
    const std::string& file = flags_.files[delivered_++];
    progress_.Erase();
    if (!response->valid() && verdict_.ok()) {
      verdict_ = WithReason(Error(Code::kInvalidArgument, "the signature on {} is invalid: {}",
                                  Quoted(file), CauseFor(file, request)),
                            Program::kInvalidSignature);
    }
    RETURN_IF_ERROR(session_.Report(
        *response,
        fmt::format("{}: {}\n", Printable(file), response->valid() ? "valid" : "INVALID")));
    if (flags_.files.size() > 1) {
      progress_.Show(static_cast<double>(delivered_) / static_cast<double>(flags_.files.size()));
    }
    return absl::OkStatus();
  }

  Session& session_;
  const VerifyFlags& flags_;
  // A FILE.counter that happens to exist must not decide this: whoever made it could then pass off
  // the start of a message as the whole.
  bool rapid_ = flags_.rapid || flags_.counter;
  const Prehash* prehash_ = nullptr;
  std::vector<PublicKey> keys_;
  std::vector<PublicKey> other_keys_;  // The versions that --key-version leaves out.
  ProgressBar progress_{"Verifying"};
  size_t delivered_ = 0;
  Status verdict_;

  std::optional<KeySet> offline_;  // With this, no daemon is needed.
  CodePath path_ = {};

  v1::VerifyBatchRequest batch_;
  size_t batch_bytes_ = 0;
};

Status CheckFlags(const VerifyFlags& flags) {
  if (flags.key.empty() == flags.public_keys.empty()) {
    return Error(Code::kInvalidArgument, "give either --key or --public-key");
  }
  if (flags.key.empty() ? flags.version != 0 : flags.algorithm.has_value()) {
    return Error(Code::kInvalidArgument,
                 "--algorithm goes with --public-key, and --key-version with --key");
  }
  if ((flags.signature || flags.counter) && flags.files.size() > 1) {
    return Error(Code::kInvalidArgument,
                 "--signature and --counter are for verifying one file only");
  }
  const auto piped = std::ranges::count_if(flags.files, IsStandardInput);
  if (piped != 0 && !flags.signature) {
    return Error(Code::kInvalidArgument, "to verify standard input, give --signature");
  }
  std::vector<std::string> others = flags.public_keys;
  others.insert(others.end(), {flags.signature.value_or(""), flags.counter.value_or("")});
  if (piped + std::ranges::count_if(others, IsStandardInput) > 1) {
    return Error(Code::kInvalidArgument, "standard input can be only one of the files");
  }
  return absl::OkStatus();
}

Status VerifyFiles(Session& session, const VerifyFlags& flags) {
  RETURN_IF_ERROR(CheckFlags(flags));
  return Verifier(session, flags).VerifyAll();
}

}  // namespace

void AddVerifyCommand(Session& session) {
  auto [command, flags] =
      session.Add(session.root(), "verify",
                  "Check files against FILE.sig; exits with 1 if one is invalid", VerifyFiles);
  AddList(command, "FILE", flags.files, "- is standard input")->required();
  const CLI::Option* key = AddKeyName(command, "--key", flags.key);
  const CLI::Option* version =
      AddKeyVersionFlag(command, flags.version, "The only version to accept");
  const CLI::Option* public_key =
      AddList(command, "--public-key", flags.public_keys,
              "Keys or certificates in PEM or DER; may be repeated, and needs no daemon");
  YieldTo(key, public_key);
  YieldTo(version, public_key);
  YieldTo(public_key, key);
  for (CLI::Option* option :
       {AddOptional(command, "--algorithm", flags.algorithm,
                    "The algorithm that key must have; with this it may be raw"),
        AddOptional(command, "--signature", flags.signature,
                    "The signature of one file, if not FILE.sig"),
        AddOptional(command, "--counter", flags.counter,
                    "For a rapid key: the counter of one file's signature"),
        command.add_flag("--rapid", flags.rapid,
                         "The public key is rapid; read each FILE.counter")}) {
    option->configurable(false);
  }
  command.add_option("--prehash", flags.prehash, "As it was given to sign");
  command.add_option("--context", flags.context, "As it was given to sign");
  AddExamples(command, {"leafsign verify --key firmware firmware.bin",
                        "leafsign verify --public-key releases.pem dist/*.tar.gz"});
}

}  // namespace leafsign
