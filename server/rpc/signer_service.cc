#include "leafsign/v1/signer_service.grpc.pb.h"

#include "api/limits.h"
#include "api/rpc.h"
#include "server/operations/signing.h"
#include "server/operations/verifying.h"
#include "server/rpc/services.h"
#include "server/rpc/sign_upload.h"

namespace leafsign {
namespace {

using grpc::ServerContext;

Need NeedOf(const v1::SignRequest& request) {
  return Need::OnKey(AccessRole::kSign, request.key());
}

Need NeedOf(const v1::VerifyRequest& request) {
  return request.has_key() ? Need::OnKey(AccessRole::kVerify, request.key())
                           : Need::OnSomeKey(AccessRole::kVerify);
}

template <class Request>
Status CheckItem(const AuthorizedCall& call, const Request& request) {
  RETURN_IF_ERROR(call.Allow(NeedOf(request)));
  RETURN_IF_ERROR(CheckKnownFields(request));
  return CheckMessage(request.has_message(), request.message());
}

template <class Result, class Response>
void Fill(Result& result, StatusOr<Response> outcome) {
  if (outcome.ok()) {
    *result.mutable_response() = *std::move(outcome);
  } else {
    *result.mutable_error() = ToItemError(outcome.status());
  }
}

// 0 for an unknown key. Its item must still reach Sign, since its receipt may prove a rollback.
size_t SignatureSize(Store& store, const v1::SignRequest& item) {
  const StatusOr<HeldKey*> key = store.keys().Find(item.key(), item.key_version());
  return key.ok() ? (*key)->algorithm().signature_size() : 0;
}

Status SignAll(Store& store, const AuthorizedCall& call, const v1::SignBatchRequest& batch,
               v1::SignBatchResponse& response, Metrics& metrics) {
  RETURN_IF_ERROR(CheckBatchSize(batch.items_size()));
  std::vector<SignOrder> orders;
  std::vector<v1::SignBatchResponse::Result*> awaited;
  size_t response_size = batch.items_size() * kResultOverhead;
  for (const v1::SignRequest& item : batch.items()) {
    v1::SignBatchResponse::Result* result = response.add_results();
    if (const Status sound = CheckItem(call, item); sound.ok()) {
      response_size += SignatureSize(store, item);
      orders.push_back({&item, MessageFrom(AsBytes(item.message()))});
      awaited.push_back(result);
    } else {
      *result->mutable_error() = ToItemError(sound);
    }
  }
  RETURN_IF_ERROR(CheckResponseSize(response_size));
  auto outcomes = Sign(store, call, orders);
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (absl::IsInternal(outcomes[i].status())) {  // The batch's own code is OK, and would hide it.
      metrics.ObserveCall("Sign", Code::kInternal, absl::ZeroDuration());
    }
    Fill(*awaited[i], std::move(outcomes[i]));
  }
  return absl::OkStatus();
}

StatusOr<v1::VerifyResponse> VerifyOne(Store& store, const AuthorizedCall& call,
                                       const v1::VerifyRequest& request) {
  RETURN_IF_ERROR(CheckItem(call, request));
  return Verify(store, call, request, MessageFrom(AsBytes(request.message())));
}

template <class Piece>
StatusOr<Piece> ReceiveFirst(const AuthorizedCall& call, grpc::ServerReader<Piece>& reader) {
  Piece first;
  RETURN_IF_ERROR(call.Read(reader, first).status());
  RETURN_IF_ERROR(call.Allow(NeedOf(first.request())));
  RETURN_IF_ERROR(CheckKnownFields(first.request()));
  if (first.request().has_message()) {
    return Error(Code::kInvalidArgument,
                 "a stream's message goes in `chunk`, not in `request.message`");
  }
  return first;
}

// gRPC ends a stream alike for a client that has finished and one that has died. Hence `last`.
template <class Piece>
Status ReceiveRest(const AuthorizedCall& call, grpc::ServerReader<Piece>& reader,
                   const Piece& first, const ChunkSink& sink) {
  RETURN_IF_ERROR(sink(first.chunk()));
  Piece piece;
  for (bool last = first.last(); !last; last = piece.last()) {
    ASSIGN_OR_RETURN(const bool more, call.Read(reader, piece));
    if (!more) {
      return Error(Code::kInvalidArgument, "the stream ended before a message with `last` set");
    }
    if (piece.has_request()) {
      return Error(Code::kInvalidArgument, "only a stream's first message has a `request`");
    }
    RETURN_IF_ERROR(sink(piece.chunk()));
  }
  return absl::OkStatus();
}

class SignerService final : public v1::SignerService::Service {
 public:
  SignerService(const Gate& gate, SpoolSpace& spool_space)
      : gate_(gate), spool_space_(spool_space) {}

  grpc::Status Sign(ServerContext* context, const v1::SignRequest* request,
                    v1::SignResponse* response) override {
    const Need need = NeedOf(*request);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) {
                        return Assign(response, leafsign::Sign(store, call, *request));
                      });
  }

  grpc::Status Verify(ServerContext* context, const v1::VerifyRequest* request,
                      v1::VerifyResponse* response) override {
    const Need need = NeedOf(*request);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) {
                        return Assign(response, VerifyOne(store, call, *request));
                      });
  }

  grpc::Status SignBatch(ServerContext* context, const v1::SignBatchRequest* request,
                         v1::SignBatchResponse* response) override {
    const Need need = Need::OnSomeKey(AccessRole::kSign);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) {
                        return SignAll(store, call, *request, *response, gate_.metrics);
                      });
  }

  grpc::Status VerifyBatch(ServerContext* context, const v1::VerifyBatchRequest* request,
                           v1::VerifyBatchResponse* response) override {
    const Need need = Need::OnSomeKey(AccessRole::kVerify);
    return gate_.Pass(
        context, __func__, need, request, [&](Store& store, const AuthorizedCall& call) -> Status {
          RETURN_IF_ERROR(CheckBatchSize(request->items_size()));
          for (const v1::VerifyRequest& item : request->items()) {
            RETURN_IF_ERROR(call.abandoned() ? absl::CancelledError() : absl::OkStatus());
            Fill(*response->add_results(), VerifyOne(store, call, item));
          }
          return absl::OkStatus();
        });
  }

  grpc::Status SignStream(ServerContext* context, grpc::ServerReader<v1::SignStreamRequest>* reader,
                          v1::SignResponse* response) override {
    const Need need = Need::OnSomeKey(AccessRole::kSign);
    return gate_.Pass(
        context, __func__, need, nullptr, [&](Store& store, const AuthorizedCall& call) -> Status {
          ASSIGN_OR_RETURN(const auto first, ReceiveFirst(call, *reader));
          RETURN_IF_ERROR(
              CheckSignRequest(store, call, first.request()));  // Before the long upload.
          SignUpload upload(store, first.request(), spool_space_);
          RETURN_IF_ERROR(
              ReceiveRest(call, *reader, first, std::bind_front(&SignUpload::Append, &upload)));
          ASSIGN_OR_RETURN(const SignOrder order, upload.Finish(call.abandoned));
          auto outcomes = leafsign::Sign(store, call, {&order, 1});
          RETURN_IF_ERROR(upload.status());
          return Assign(response, std::move(outcomes.front()));
        });
  }

  grpc::Status VerifyStream(ServerContext* context,
                            grpc::ServerReader<v1::VerifyStreamRequest>* reader,
                            v1::VerifyResponse* response) override {
    const Need need = Need::OnSomeKey(AccessRole::kVerify);
    return gate_.Pass(
        context, __func__, need, nullptr, [&](Store& store, const AuthorizedCall& call) -> Status {
          ASSIGN_OR_RETURN(const auto first, ReceiveFirst(call, *reader));
          ASSIGN_OR_RETURN(auto verifier, StreamVerifier::For(store, first.request()));
          if (verifier) {
            uint64_t size = 0;
            RETURN_IF_ERROR(ReceiveRest(call, *reader, first, [&](std::string_view chunk) {
              verifier->Update(chunk);
              return CheckStreamSize(spool_space_.options, size += chunk.size());
            }));
            *response = verifier->Finish();
            return absl::OkStatus();
          }
          Spool spool(spool_space_);
          RETURN_IF_ERROR(
              ReceiveRest(call, *reader, first, std::bind_front(&Spool::Append, &spool)));
          spool.Close();
          auto outcome =
              leafsign::Verify(store, call, first.request(), spool.message(call.abandoned));
          RETURN_IF_ERROR(spool.status());
          return Assign(response, std::move(outcome));
        });
  }

 private:
  const Gate& gate_;
  SpoolSpace& spool_space_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSignerService(const Gate& gate, SpoolSpace& spool_space) {
  return std::make_unique<SignerService>(gate, spool_space);
}

}  // namespace leafsign
