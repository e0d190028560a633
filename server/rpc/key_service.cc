#include "api/describe.h"
#include "api/limits.h"
#include "leafsign/v1/key_service.grpc.pb.h"
#include "server/operations/life_cycle.h"
#include "server/operations/recovery.h"
#include "server/operations/reports.h"
#include "server/operations/transfer.h"
#include "server/rpc/services.h"

namespace leafsign {
namespace {

using grpc::ServerContext;

auto Switch(bool disabled) {
  return [=](Store& store, const Call& call, const auto& request) {
    return SetDisabled(store, call, request.name(), disabled);
  };
}

class KeyService final : public v1::KeyService::Service {
 public:
  explicit KeyService(const Gate& gate) : gate_(gate) {}

  grpc::Status ListAlgorithms(ServerContext* context, const v1::ListAlgorithmsRequest* request,
                              v1::ListAlgorithmsResponse* response) override {
    const Need need = Need::OnSomeKey(AccessRole::kVerify);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store&, const AuthorizedCall&) -> Status {
                        *response = DescribeCatalogue();
                        return absl::OkStatus();
                      });
  }

  grpc::Status CreateKey(ServerContext* context, const v1::CreateKeyRequest* request,
                         v1::CreateKeyResponse* response) override {
    return ChangeKey(context, __func__, request, response, leafsign::CreateKey);
  }

  grpc::Status GetKey(ServerContext* context, const v1::GetKeyRequest* request,
                      v1::GetKeyResponse* response) override {
    const Need need = Need::OnKey(AccessRole::kVerify, request->name());
    return gate_.Pass(
        context, __func__, need, request, [&](Store& store, const AuthorizedCall& call) -> Status {
          if (const auto progress = store.searches().Find({request->name(), call.caller})) {
            response->set_search_progress(*progress);
          }
          if (const std::optional<v1::Cluster> cluster = DescribeCluster(store)) {
            *response->mutable_cluster() = *cluster;
          }
          return Assign(response->mutable_key(), DescribeKey(store, request->name()));
        });
  }

  grpc::Status ListKeys(ServerContext* context, const v1::ListKeysRequest* request,
                        v1::ListKeysResponse* response) override {
    const Need need = Need::OnSomeKey(AccessRole::kVerify);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) -> Status {
                        call.CatchUp().IgnoreError();  // Out of touch, it lists what it knows.
                        return Assign(response, leafsign::ListKeys(store, call, *request));
                      });
  }

  grpc::Status RotateKey(ServerContext* context, const v1::RotateKeyRequest* request,
                         v1::RotateKeyResponse* response) override {
    return ChangeKey(context, __func__, request, response, leafsign::RotateKey);
  }

  grpc::Status DisableKey(ServerContext* context, const v1::DisableKeyRequest* request,
                          v1::DisableKeyResponse* response) override {
    return ChangeKey(context, __func__, request, response, Switch(/*disabled=*/true));
  }

  grpc::Status EnableKey(ServerContext* context, const v1::EnableKeyRequest* request,
                         v1::EnableKeyResponse* response) override {
    return ChangeKey(context, __func__, request, response, Switch(/*disabled=*/false));
  }

  grpc::Status DeleteKey(ServerContext* context, const v1::DeleteKeyRequest* request,
                         v1::DeleteKeyResponse* /*response*/) override {
    const Need need = Need::OnKey(AccessRole::kAdmin, request->name());
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) {
                        return leafsign::DeleteKey(store, call, request->name());
                      });
  }

  grpc::Status RecoverKey(ServerContext* context, const v1::RecoverKeyRequest* request,
                          v1::RecoverKeyResponse* response) override {
    return ChangeKey(context, __func__, request, response, leafsign::RecoverKey);
  }

  grpc::Status OpenShare(ServerContext* context, const v1::OpenShareRequest* request,
                         v1::OpenShareResponse* response) override {
    return ChangeKey(context, __func__, request, response, leafsign::OpenShare);
  }

  grpc::Status TransferKeys(ServerContext* context, const v1::TransferKeysRequest* request,
                            grpc::ServerWriter<v1::TransferKeysResponse>* writer) override {
    // A transfer takes a key beyond the reach of these rules.
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(
        context, __func__, need, request, [&](Store& store, const AuthorizedCall& call) -> Status {
          ASSIGN_OR_RETURN(const std::string bundle, leafsign::TransferKeys(store, call, *request));
          return call.Write(*writer, bundle);
        });
  }

  grpc::Status ImportKeys(ServerContext* context, grpc::ServerReader<v1::ImportKeysRequest>* reader,
                          v1::ImportKeysResponse* response) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(
        context, __func__, need, nullptr, [&](Store& store, const AuthorizedCall& call) -> Status {
          v1::ImportKeysRequest whole;
          for (v1::ImportKeysRequest piece;;) {
            ASSIGN_OR_RETURN(const bool more, call.Read(*reader, piece));
            if (!more) {
              return Assign(response,
                            leafsign::ImportKeys(store, call, whole.chunk(), whole.name()));
            }
            RETURN_IF_ERROR(CheckBundleSize(whole.chunk().size() + piece.chunk().size()));
            *whole.mutable_chunk() += piece.chunk();
            if (whole.name().empty()) {
              whole.set_name(piece.name());
            }
          }
        });
  }

 private:
  // An admin's act on one key, which is answered with the key as it is afterwards.
  template <class Request, class Response, class Change>
  grpc::Status ChangeKey(ServerContext* context, const char* method, const Request* request,
                         Response* response, const Change& change) {
    const Need need = Need::OnKey(AccessRole::kAdmin, request->name());
    return gate_.Pass(context, method, need, request,
                      [&](Store& store, const AuthorizedCall& call) -> Status {
                        RETURN_IF_ERROR(change(store, call, *request));
                        return Assign(response->mutable_key(), DescribeKey(store, request->name()));
                      });
  }

  const Gate& gate_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeKeyService(const Gate& gate) {
  return std::make_unique<KeyService>(gate);
}

}  // namespace leafsign
