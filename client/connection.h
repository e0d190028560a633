// Channels to the daemons, and the shapes of call that go over them, with deadlines and retries.
#pragma once

#include <grpcpp/grpcpp.h>

#include <deque>

#include "client/client.h"
#include "leafsign/v1/key_service.grpc.pb.h"
#include "leafsign/v1/signer_service.grpc.pb.h"
#include "leafsign/v1/store_service.grpc.pb.h"

namespace leafsign {

// What may be done with a call; these combine.
enum Manner : unsigned {
  kOnce = 0,
  kRepeatable = 1,
  kLengthy = 2,
  kAnywhere = 4,  // Any of the servers will do. Otherwise it goes to the first.
};

class Connection {
 public:
  static StatusOr<std::unique_ptr<Connection>> Open(const ClientOptions& options);

  // Whether another attempt, perhaps at another server, might not end like this.
  bool MayPass(const Status& failure) const;

  template <class Stub, class Request, class Response>
  StatusOr<Response> Unary(unsigned manner,
                           grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                        Response*),
                           const Request& request) {
    Response response;
    RETURN_IF_ERROR(Call(manner, [&](Stubs& stubs, grpc::ClientContext& context) {
      return (std::get<Stub>(stubs).*method)(&context, request, &response);
    }));
    return response;
  }

  // Sends `first`, then each of the source's pieces as a `chunk`, then `last`.
  template <class Stub, class Piece, class Response>
  StatusOr<Response> Upload(
      unsigned manner,
      std::unique_ptr<grpc::ClientWriter<Piece>> (Stub::*method)(grpc::ClientContext*, Response*),
      const Piece& first, const ChunkSource& source, const Piece& last) {
    Response response;
    Status read;
    const Status status = Call(manner | kLengthy, [&](Stubs& stubs, grpc::ClientContext& context) {
      const auto writer = (std::get<Stub>(stubs).*method)(&context, &response);
      bool open = writer->Write(first);
      const auto send = [&](std::string_view chunk) {
        Piece piece;
        piece.set_chunk(std::string(chunk));
        open = open && writer->Write(piece);
        return open ? absl::OkStatus() : absl::CancelledError();
      };
      read = source([&](std::string_view bytes) { return SendInChunks(bytes, send); });
      if (!open) {
        read = absl::OkStatus();  // The daemon has ended the call, and Finish says why.
      } else if (read.ok()) {
        writer->WriteLast(last, {});
      } else {
        context.TryCancel();
      }
      return writer->Finish();
    });
    RETURN_IF_ERROR(read);
    RETURN_IF_ERROR(status);
    return response;
  }

  // Gives the `chunk` of each response to the sink.
  template <class Stub, class Request, class Piece>
  Status Download(std::unique_ptr<grpc::ClientReader<Piece>> (Stub::*method)(grpc::ClientContext*,
                                                                             const Request&),
                  const Request& request, const ChunkSink& sink) {
    Status written;
    const Status status = Call(kLengthy, [&](Stubs& stubs, grpc::ClientContext& context) {
      const auto reader = (std::get<Stub>(stubs).*method)(&context, request);
      for (Piece piece; written.ok() && reader->Read(&piece);) {
        written = sink(piece.chunk());
      }
      if (!written.ok()) {
        context.TryCancel();
      }
      return reader->Finish();
    });
    return written.ok() ? status : written;
  }

 private:
  using Stubs = std::tuple<v1::SignerService::Stub, v1::KeyService::Stub, v1::StoreService::Stub>;
  using Attempt = std::function<grpc::Status(Stubs&, grpc::ClientContext&)>;
  struct Server {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
    Stubs stubs{channel, channel, channel};
  };

  explicit Connection(ClientOptions options) : options_(std::move(options)) {}
  Status AddServer(std::string_view address);
  Status AwaitAny();
  Status Try(Server& server, absl::Duration timeout, const Attempt& attempt) const;
  Status Call(unsigned manner, const Attempt& attempt);

  ClientOptions options_;
  std::string authorization_;
  std::deque<Server> servers_;
  std::atomic<size_t> preferred_ = 0;
};

}  // namespace leafsign
