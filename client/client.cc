#include "client/client.h"

#include <absl/time/clock.h>
#include <sys/random.h>

#include "api/rpc.h"
#include "client/connection.h"
#include "crypto/bytes.h"
#include "crypto/check.h"

namespace leafsign {
namespace {

using Signer = v1::SignerService::Stub;
using Keys = v1::KeyService::Stub;
using Stores = v1::StoreService::Stub;

constexpr unsigned kAnyTimeAnywhere = kRepeatable | kAnywhere;

// IDs that ascend lie side by side in the daemon's index, so a commit writes fewer pages.
std::string NewRequestId() {
  std::string random(12, '\0');
  LEAFSIGN_CHECK(getentropy(random.data(), random.size()) == 0);
  return fmt::format("{:012x}{}", absl::ToUnixMillis(absl::Now()), Hex(random));
}

template <class Request>
Request Named(const std::string& name) {
  Request request;
  request.set_name(name);
  return request;
}

template <class Response, class Batch>
std::vector<StatusOr<Response>> Outcomes(Batch& batch, size_t items) {
  std::vector<StatusOr<Response>> outcomes;
  for (auto& result : *batch.mutable_results()) {
    if (result.has_response()) {
      outcomes.emplace_back(std::move(*result.mutable_response()));
    } else {
      outcomes.emplace_back(FromItemError(result.error()));
    }
  }
  outcomes.resize(items);  // A missing result is an error.
  return outcomes;
}

template <class Piece, class Request>
std::pair<Piece, Piece> FirstAndLast(const Request& request) {
  std::pair<Piece, Piece> ends;
  *ends.first.mutable_request() = request;
  ends.second.set_last(true);
  return ends;
}

}  // namespace

StatusOr<std::unique_ptr<Client>> Client::Connect(const ClientOptions& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> connection, Connection::Open(options));
  return std::unique_ptr<Client>(new Client(options, std::move(connection)));
}

Client::Client(const ClientOptions& options, std::unique_ptr<Connection> connection)
    : connection_(std::move(connection)), receipts_(options.receipt_directory, options.server) {}

Client::~Client() { receipts_.Save().IgnoreError(); }

void Client::Complete(v1::SignRequest& request) {
  if (request.request_id().empty()) {
    request.set_request_id(NewRequestId());
  }
  if (request.receipt().empty()) {
    request.set_receipt(receipts_.Newest(request.key()));
  }
}

StatusOr<v1::SignResponse> Client::Sign(v1::SignRequest request) {
  Complete(request);
  ASSIGN_OR_RETURN(auto response, connection_->Unary(kAnyTimeAnywhere, &Signer::Sign, request));
  receipts_.Keep(request.key(), response.receipt());
  return response;
}

StatusOr<std::vector<StatusOr<v1::SignResponse>>> Client::SignBatch(v1::SignBatchRequest request) {
  for (v1::SignRequest& item : *request.mutable_items()) {
    Complete(item);
  }
  ASSIGN_OR_RETURN(auto batch, connection_->Unary(kAnyTimeAnywhere, &Signer::SignBatch, request));
  auto outcomes = Outcomes<v1::SignResponse>(batch, request.items_size());
  bool available = true;
  auto outcome = outcomes.begin();
  for (const v1::SignRequest& item : request.items()) {
    if (outcome->ok()) {
      receipts_.Keep(item.key(), (*outcome)->receipt());
    } else if (available && connection_->MayPass(outcome->status())) {
      *outcome = Sign(item);
      available = !connection_->MayPass(outcome->status());
    }
    ++outcome;
  }
  return outcomes;
}

StatusOr<v1::SignResponse> Client::SignStream(v1::SignRequest request, const ChunkSource& message) {
  Complete(request);
  const auto [first, last] = FirstAndLast<v1::SignStreamRequest>(request);
  ASSIGN_OR_RETURN(auto response, connection_->Upload(kAnyTimeAnywhere, &Signer::SignStream, first,
                                                      message, last));
  receipts_.Keep(request.key(), response.receipt());
  return response;
}

StatusOr<v1::VerifyResponse> Client::Verify(const v1::VerifyRequest& request) {
  return connection_->Unary(kAnyTimeAnywhere, &Signer::Verify, request);
}

StatusOr<std::vector<StatusOr<v1::VerifyResponse>>> Client::VerifyBatch(
    const v1::VerifyBatchRequest& request) {
  ASSIGN_OR_RETURN(auto batch, connection_->Unary(kAnyTimeAnywhere, &Signer::VerifyBatch, request));
  return Outcomes<v1::VerifyResponse>(batch, request.items_size());
}

StatusOr<v1::VerifyResponse> Client::VerifyStream(const v1::VerifyRequest& request,
                                                  const ChunkSource& message) {
  const auto [first, last] = FirstAndLast<v1::VerifyStreamRequest>(request);
  return connection_->Upload(kAnyTimeAnywhere, &Signer::VerifyStream, first, message, last);
}

StatusOr<v1::ListAlgorithmsResponse> Client::ListAlgorithms() {
  return connection_->Unary(kAnyTimeAnywhere, &Keys::ListAlgorithms, v1::ListAlgorithmsRequest());
}

StatusOr<v1::CreateKeyResponse> Client::CreateKey(const v1::CreateKeyRequest& request) {
  return connection_->Unary(kLengthy, &Keys::CreateKey, request);
}

StatusOr<v1::GetKeyResponse> Client::GetKey(const std::string& name) {
  return connection_->Unary(kAnyTimeAnywhere, &Keys::GetKey, Named<v1::GetKeyRequest>(name));
}

StatusOr<v1::ListKeysResponse> Client::ListKeys(const v1::ListKeysRequest& request) {
  return connection_->Unary(kAnyTimeAnywhere, &Keys::ListKeys, request);
}

StatusOr<v1::RotateKeyResponse> Client::RotateKey(const v1::RotateKeyRequest& request) {
  return connection_->Unary(kLengthy, &Keys::RotateKey, request);
}

StatusOr<v1::DisableKeyResponse> Client::DisableKey(const std::string& name) {
  return connection_->Unary(kRepeatable, &Keys::DisableKey, Named<v1::DisableKeyRequest>(name));
}

StatusOr<v1::EnableKeyResponse> Client::EnableKey(const std::string& name) {
  return connection_->Unary(kRepeatable, &Keys::EnableKey, Named<v1::EnableKeyRequest>(name));
}

StatusOr<v1::DeleteKeyResponse> Client::DeleteKey(const std::string& name) {
  return connection_->Unary(kOnce, &Keys::DeleteKey, Named<v1::DeleteKeyRequest>(name));
}

StatusOr<v1::RecoverKeyResponse> Client::RecoverKey(const v1::RecoverKeyRequest& request) {
  return connection_->Unary(kOnce, &Keys::RecoverKey, request);
}

StatusOr<v1::OpenShareResponse> Client::OpenShare(const v1::OpenShareRequest& request) {
  return connection_->Unary(kOnce, &Keys::OpenShare, request);
}

Status Client::TransferKeys(const v1::TransferKeysRequest& request, const ChunkSink& bundle) {
  return connection_->Download(&Keys::TransferKeys, request, bundle);
}

StatusOr<v1::ImportKeysResponse> Client::ImportKeys(const ChunkSource& bundle,
                                                    const std::string& new_name) {
  return connection_->Upload(kRepeatable, &Keys::ImportKeys, Named<v1::ImportKeysRequest>(new_name),
                             bundle, v1::ImportKeysRequest());
}

StatusOr<v1::GetStatusResponse> Client::GetStatus() {
  return connection_->Unary(kRepeatable, &Stores::GetStatus, v1::GetStatusRequest());
}

StatusOr<v1::RenewIdentityResponse> Client::RenewIdentity() {
  return connection_->Unary(kOnce, &Stores::RenewIdentity, v1::RenewIdentityRequest());
}

Status Client::Backup(const ChunkSink& sink) {
  return connection_->Download(&Stores::Backup, v1::BackupRequest(), sink);
}

StatusOr<v1::ListLedgerResponse> Client::ListLedger(const v1::ListLedgerRequest& request) {
  return connection_->Unary(kRepeatable, &Stores::ListLedger, request);
}

StatusOr<v1::PruneLedgerResponse> Client::PruneLedger(const v1::PruneLedgerRequest& request) {
  return connection_->Unary(kLengthy | kRepeatable, &Stores::PruneLedger, request);
}

}  // namespace leafsign
