#include <fmt/ranges.h>

#include "api/limits.h"
#include "api/share_list.h"
#include "client/cli/files.h"
#include "client/cli/session.h"

namespace leafsign {
namespace {

struct TransferFlags {
  std::string name;
  bool all = false;
  uint32_t version = 0;
  std::optional<std::string> shares;
  std::string recipient;
  std::string bundle;
};

Status Transfer(Session& session, const TransferFlags& flags) {
  v1::TransferKeysRequest request;
  if (flags.all == !flags.name.empty()) {
    return Error(Code::kInvalidArgument, "give either a key's name or --all");
  }
  flags.all ? request.set_all(true) : request.set_name(flags.name);
  request.set_key_version(flags.version);
  request.set_recipient(flags.recipient);
  if (flags.shares) {
    ASSIGN_OR_RETURN(const std::vector<int> shares, ParseShares(*flags.shares));
    request.mutable_shares()->Assign(shares.begin(), shares.end());
  }
  ASSIGN_OR_RETURN(PendingFile output, CreateBinaryOutput(flags.bundle, kPrivateMode));
  ASSIGN_OR_RETURN(Client * client, session.client());
  RETURN_IF_ERROR(client->TransferKeys(
      request, [&](std::string_view chunk) { return output.file().Write(chunk); }));
  RETURN_IF_ERROR(output.Commit());
  if (output.direct()) {
    return absl::OkStatus();
  }
  return session.Report(
      v1::TransferKeysResponse(),
      fmt::format(
          "Closed the shares here, and wrote {}. Run `leafsign key import` at the destination.\n",
          Quoted(flags.bundle)));
}

Status Import(Session& session, const TransferFlags& flags) {
  ASSIGN_OR_RETURN(const std::string bundle, ReadUpTo(flags.bundle, kLargestBundle));
  RETURN_IF_ERROR(CheckBundleSize(bundle.size()));
  ASSIGN_OR_RETURN(Client * client, session.client());
  ASSIGN_OR_RETURN(
      const auto response,
      client->ImportKeys([&](const ChunkSink& sink) { return sink(bundle); }, flags.name));
  RETURN_IF_ERROR(session.Report(
      response,
      fmt::format("Imported: {}\n", Printable(fmt::to_string(fmt::join(response.names(), " "))))));
  if (!response.refusals().empty()) {
    return Error(Code::kFailedPrecondition, "{} key version(s) were left out; the first: {}",
                 response.refusals_size(), response.refusals(0));
  }
  return absl::OkStatus();
}

}  // namespace

void AddTransferCommands(Session& session, CLI::App& key_group) {
  auto [transfer, flags] = session.Add(
      key_group, "transfer", "Close shares here, and seal them for another store", Transfer);
  const CLI::Option* name = AddKeyName(transfer, "NAME", flags.name);
  const CLI::Option* all = transfer.add_flag("--all", flags.all, "Every key, in place of NAME");
  AddOptional(transfer, "--shares", flags.shares,
              "Of the newest version, such as 12-23,31; by default all, of all versions");
  AddKeyVersionFlag(transfer, flags.version, "The only version to transfer");
  YieldTo(all, name);
  transfer
      .add_option("--to", flags.recipient, "The identity from `leafsign status` at the destination")
      ->required();
  transfer.add_option("-o,--output", flags.bundle, "The bundle to write")
      ->required()
      ->configurable(false);
  AddExamples(
      transfer,
      {"leafsign key transfer firmware --shares 16-23 --to \"$STANDBY\" -o standby.bundle"});

  auto [import, import_flags] =
      session.Add(key_group, "import", "Take in a bundle that was sealed for this store", Import);
  import.add_option("BUNDLE", import_flags.bundle, "From `leafsign key transfer`")->required();
  import.add_option("--as", import_flags.name, "Another name for the key, if its own is taken");
}

}  // namespace leafsign
