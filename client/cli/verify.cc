#include "api/counter.h"
#include "api/limits.h"
#include "client/cli/files.h"
#include "client/cli/session.h"
#include "crypto/catalogue.h"
#include "crypto/dispatch.h"
#include "crypto/scheme.h"

namespace leafsign {
namespace {

// Far more than any public key or signature has.
constexpr size_t kLargestSmallFile = size_t{1} << 20;

struct VerifyFlags {
  std::string key;
  uint32_t version = 0;
  std::optional<std::string> public_key;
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
    RETURN_IF_ERROR(flags_.public_key ? LoadPublicKey(*flags_.public_key) : LookUpKey());
    Status status;
    for (size_t i = 0; i < flags_.files.size() && status.ok(); ++i) {
      status = Add(flags_.files[i]);
    }
    RETURN_IF_ERROR(SendBatch());
    return status.ok() ? verdict_ : status;
  }

 private:
  Status LoadPublicKey(const std::string& file) {
    ASSIGN_OR_RETURN(path_, ChooseCodePath());
    const Algorithm* algorithm = nullptr;
    if (flags_.algorithm) {
      ASSIGN_OR_RETURN(algorithm, FindAlgorithm(*flags_.algorithm));
    }
    ASSIGN_OR_RETURN(const std::string encoded, ReadUpTo(file, kLargestSmallFile));
    ASSIGN_OR_RETURN(public_key_, PublicKey::Parse(AsBytes(encoded), algorithm));
    ASSIGN_OR_RETURN(frame_, Frame(*public_key_, AsBytes(flags_.context), prehash_));
    return absl::OkStatus();
  }

  Status LookUpKey() {
    ASSIGN_OR_RETURN(Client * client, session_.client());
    ASSIGN_OR_RETURN(const auto response, client->GetKey(flags_.key));
    rapid_ = rapid_ || response.key().rapid_effort() > 0;
    return absl::OkStatus();
  }

  Status Add(const std::string& file) {
    ASSIGN_OR_RETURN(Input input, Input::Open(file));
    ASSIGN_OR_RETURN(std::string signature,
                     ReadUpTo(flags_.signature.value_or(file + ".sig"), kLargestSmallFile));
    std::optional<std::string> counter;
    if (rapid_) {
      ASSIGN_OR_RETURN(counter, ReadUpTo(flags_.counter.value_or(file + ".counter"), kCounterSize));
    }
    RETURN_IF_ERROR(input.Digest(prehash_, progress_));
    if (!public_key_) {
      return AskDaemon(input, std::move(signature), counter);
    }
    Status read;
    v1::VerifyResponse response;
    ASSIGN_OR_RETURN(const bool valid,
                     VerifyCounted(path_, *public_key_, frame_, input.AsMessage(progress_, read),
                                   AsBytes(signature), counter));
    response.set_valid(valid);
    RETURN_IF_ERROR(read);
    return Deliver(response);
  }

  Status AskDaemon(Input& input, std::string signature, const std::optional<std::string>& counter) {
    const size_t size = input.start().size() + signature.size();
    if (batch_.items_size() == kLargestBatch || batch_bytes_ + size > kLargestMessage) {
      RETURN_IF_ERROR(SendBatch());
    }
    v1::VerifyRequest request;
    request.set_key(flags_.key);
    request.set_key_version(flags_.version);
    request.set_context(flags_.context);
    request.set_prehash(flags_.prehash);
    request.set_signature(std::move(signature));
    if (counter) {
      request.set_counter(*counter);
    }
    if (!input.small()) {
      ASSIGN_OR_RETURN(Client * client, session_.client());
      return Deliver(client->VerifyStream(
          request, [&](const ChunkSink& sink) { return input.Read(sink, progress_); }));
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
    for (const StatusOr<v1::VerifyResponse>& outcome : outcomes) {
      RETURN_IF_ERROR(Deliver(outcome));
    }
    return absl::OkStatus();
  }

  Status Deliver(const StatusOr<v1::VerifyResponse>& response) {
    RETURN_IF_ERROR(response.status());
    const std::string& file = flags_.files[delivered_++];
    progress_.Erase();
    if (!response->valid()) {
      verdict_.Update(
          WithReason(Error(Code::kInvalidArgument, "the signature on {} is invalid", Quoted(file)),
                     Program::kInvalidSignature));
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
  ProgressBar progress_{"Verifying"};
  size_t delivered_ = 0;
  Status verdict_;

  std::optional<PublicKey> public_key_;  // With this, no daemon is needed.
  CodePath path_ = {};
  Bytes frame_;

  v1::VerifyBatchRequest batch_;
  size_t batch_bytes_ = 0;
};

Status CheckFlags(const VerifyFlags& flags) {
  if (flags.key.empty() != flags.public_key.has_value()) {
    return Error(Code::kInvalidArgument, "give either --key or --public-key");
  }
  if (flags.public_key ? flags.version != 0 : flags.algorithm.has_value()) {
    return Error(Code::kInvalidArgument,
                 "--algorithm goes with --public-key, and --key-version with --key");
  }
  if ((flags.signature || flags.counter) && flags.files.size() > 1) {
    return Error(Code::kInvalidArgument,
                 "--signature and --counter are for verifying one file only");
  }
  const auto piped = std::ranges::count(flags.files, "-");
  if (piped != 0 && !flags.signature) {
    return Error(Code::kInvalidArgument, "to verify standard input, give --signature");
  }
  if (piped + (flags.signature == "-" ? 1 : 0) + (flags.counter == "-" ? 1 : 0) +
          (flags.public_key == "-" ? 1 : 0) >
      1) {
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
  command.add_option("FILE", flags.files, "- is standard input")->required();
  AddKeyName(command, "--key", flags.key);
  AddKeyVersionFlag(command, flags.version, "The only version to accept");
  command.add_option("--public-key", flags.public_key,
                     "A file with a key in PEM or DER; needs no daemon");
  command.add_option("--algorithm", flags.algorithm,
                     "The algorithm that key must have; with this it may be raw");
  command.add_option("--signature", flags.signature, "The signature of one file, if not FILE.sig");
  command.add_option("--counter", flags.counter,
                     "For a rapid key: the counter of one file's signature");
  command.add_flag("--rapid", flags.rapid, "The public key is rapid; read each FILE.counter");
  command.add_option("--prehash", flags.prehash, "As it was given to sign");
  command.add_option("--context", flags.context, "As it was given to sign");
  AddExamples(command, {"leafsign verify --key firmware firmware.bin",
                        "leafsign verify --public-key releases.pem dist/*.tar.gz"});
}

}  // namespace leafsign
