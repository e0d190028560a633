#include <fmt/ranges.h>

#include "client/cli/files.h"
#include "client/cli/session.h"
#include "client/cli/text.h"

namespace leafsign {
namespace {

Status ShowStatus(Session& session, const bool& check) {
  ASSIGN_OR_RETURN(Client * client, session.client());
  ASSIGN_OR_RETURN(const auto status, client->GetStatus());
  if (check && !status.failure().empty()) {
    return Error(Code::kUnavailable, "{}", status.failure());
  }
  if (check && !status.stopped().empty()) {
    return Error(Code::kFailedPrecondition, "{}", status.stopped());
  }
  const std::string locked = fmt::to_string(fmt::join(status.locked_keys(), " "));
  return session.Report(
      status,
      Table(
          {{"version", status.version()},
           {"code path", status.isa()},
           {"identity", status.identity().empty() ? "none, until the store is resumed or recovered"
                                                  : status.identity()},
           {"store", status.failure().empty() ? "writable" : status.failure()},
           {"anchor", status.stopped().empty() ? "current" : status.stopped()},
           {"locked keys",
            locked.empty() ? "none" : locked + " (`leafsign key show` says what to do)"}}));
}

Status RenewIdentity(Session& session) {
  ASSIGN_OR_RETURN(Client * client, session.client());
  ASSIGN_OR_RETURN(const auto response, client->RenewIdentity());
  return session.Report(response, Table({{"identity", response.identity()}}));
}

Status Backup(Session& session, const std::string& path) {
  ASSIGN_OR_RETURN(PendingFile output, CreateBinaryOutput(path, kPrivateMode));
  ASSIGN_OR_RETURN(Client * client, session.client());
  ProgressBar progress("Backing up");
  uint64_t size = 0;
  RETURN_IF_ERROR(client->Backup([&](std::string_view chunk) {
    progress.ShowCount((size += chunk.size()) >> 20, "MiB");
    return output.file().Write(chunk);
  }));
  progress.Erase();
  RETURN_IF_ERROR(output.Commit());
  return output.direct()
             ? absl::OkStatus()
             : session.Report(v1::BackupResponse(),
                              fmt::format("Wrote {} bytes to {}.\n", size, Quoted(path)));
}

}  // namespace

void AddStoreCommands(Session& session) {
  auto [status, check] =
      session.Add(session.root(), "status",
                  "Show the daemon's version, identity, state and locked keys", ShowStatus);
  status.add_flag("--check", check, "Exit with 2 while the store cannot sign");
  auto [backup, path] =
      session.Add(session.root(), "backup", "Copy the journal while the daemon serves", Backup);
  backup.add_option("FILE", path, "- is standard output")->required();
  session.Add(session.root(), "renew-identity",
              "Let a store that lost its witness create and import keys again", RenewIdentity);
}

}  // namespace leafsign
