// What every call passes through on its way to the store: who is it, may it, and is there room?
#pragma once

#include <grpcpp/support/sync_stream.h>

#include "server/access/authenticator.h"
#include "server/operations/keeper.h"
#include "server/rpc/acceptor.h"
#include "server/rpc/admission.h"
#include "server/rpc/metrics.h"

namespace leafsign {

// A field that this release does not know might change what the caller means to have signed.
Status CheckKnownFields(const google::protobuf::Message& request);

// A call that has been let in.
class AuthorizedCall : public Call {
 public:
  // For what a batch's items, or a stream's first message, turn out to need.
  Status Allow(const Need& need) const;

  // Takes in what other replicas did before this call. Only the first use asks etcd.
  Status CatchUp() const;

  // Streams go through these two, so that a client that stalls is noticed. False once it has ended.
  template <class Piece>
  StatusOr<bool> Read(grpc::ServerReader<Piece>& reader, Piece& piece) const {
    const bool read = AwaitClient([&] { return reader.Read(&piece); });
    RETURN_IF_ERROR(CheckKnownFields(piece));
    return read;
  }

  // Sends bytes as the `chunk` of one response after another.
  template <class Response>
  Status Write(grpc::ServerWriter<Response>& writer, std::string_view bytes) const {
    return SendInChunks(bytes, [&](std::string_view chunk) {
      Response response;
      response.set_chunk(std::string(chunk));
      return AwaitClient([&] { return writer.Write(response); })
                 ? absl::OkStatus()
                 : Error(Code::kCancelled, "the caller has gone");
    });
  }

 private:
  friend class Gate;
  Status LookFor(const Need& need) const;
  bool AwaitClient(const std::function<bool()>& transfer) const;

  std::shared_ptr<const Rules> rules_;
  CallerNames names_;
  std::shared_ptr<Store> store_;
  mutable std::optional<Status> caught_up_;
  Admission* admission_ = nullptr;
  Admission::Handle handle_;
};

class Gate {
 public:
  using Work = std::function<Status(Store&, const AuthorizedCall&)>;

  // `method` must be a constant. `request` is null for a stream of them.
  grpc::Status Pass(grpc::ServerContext* context, std::string_view method, const Need& need,
                    const google::protobuf::Message* request, const Work& work) const;

  const RulesFile& rules;
  Authenticator& authenticator;
  Acceptor& acceptor;
  Admission& admission;
  const Keeper& keeper;
  Metrics& metrics;

 private:
  Status Admit(grpc::ServerContext& context, std::string_view method, const Need& need,
               const google::protobuf::Message* request, const Work& work) const;
};

template <class T>
Status Assign(T* response, StatusOr<T> result) {
  ASSIGN_OR_RETURN(*response, std::move(result));
  return absl::OkStatus();
}

}  // namespace leafsign
