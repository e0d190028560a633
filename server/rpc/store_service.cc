#include "leafsign/v1/store_service.grpc.pb.h"
#include "server/operations/backup.h"
#include "server/operations/recovery.h"
#include "server/operations/reports.h"
#include "server/operations/resume.h"
#include "server/rpc/services.h"

namespace leafsign {
namespace {

using grpc::ServerContext;

class StoreService final : public v1::StoreService::Service {
 public:
  explicit StoreService(const Gate& gate) : gate_(gate) {}

  grpc::Status GetStatus(ServerContext* context, const v1::GetStatusRequest* request,
                         v1::GetStatusResponse* response) override {
    const Need need = Need::OnSomeKey(AccessRole::kVerify);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) -> Status {
                        *response = DescribeStore(store, call);
                        response->set_failure(MessageOf(gate_.keeper.Failure()));
                        return absl::OkStatus();
                      });
  }

  grpc::Status Resume(ServerContext* context, const v1::ResumeRequest* request,
                      v1::ResumeResponse* response) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) -> Status {
                        return Assign(response, leafsign::Resume(store, call, *request));
                      });
  }

  grpc::Status Recover(ServerContext* context, const v1::RecoverRequest* request,
                       v1::RecoverResponse* response) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) -> Status {
                        return Assign(response, leafsign::Recover(store, call, *request));
                      });
  }

  grpc::Status RenewIdentity(ServerContext* context, const v1::RenewIdentityRequest* request,
                             v1::RenewIdentityResponse* response) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) -> Status {
                        RETURN_IF_ERROR(leafsign::RenewIdentity(store, call));
                        response->set_identity(DescribeStore(store, call).identity());
                        return absl::OkStatus();
                      });
  }

  grpc::Status Backup(ServerContext* context, const v1::BackupRequest* request,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(
        context, __func__, need, request, [&](Store& store, const AuthorizedCall& call) -> Status {
          return BackUp(store, call, request->id(),
                        [&](std::string_view chunk) { return call.Write(*writer, chunk); });
        });
  }

  grpc::Status ConfirmBackup(ServerContext* context, const v1::ConfirmBackupRequest* request,
                             v1::ConfirmBackupResponse* /*response*/) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(context, __func__, need, request, [&](Store& store, const AuthorizedCall&) {
      return leafsign::ConfirmBackup(store, request->id());
    });
  }

  grpc::Status ListLedger(ServerContext* context, const v1::ListLedgerRequest* request,
                          v1::ListLedgerResponse* response) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall&) -> Status {
                        return Assign(response, store.ledger().List(*request));
                      });
  }

  grpc::Status PruneLedger(ServerContext* context, const v1::PruneLedgerRequest* request,
                           v1::PruneLedgerResponse* response) override {
    const Need need = Need::OnEveryKey(AccessRole::kAdmin);
    return gate_.Pass(context, __func__, need, request,
                      [&](Store& store, const AuthorizedCall& call) -> Status {
                        return Assign(response, leafsign::PruneLedger(store, call, *request));
                      });
  }

 private:
  const Gate& gate_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeStoreService(const Gate& gate) {
  return std::make_unique<StoreService>(gate);
}

}  // namespace leafsign
