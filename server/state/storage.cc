#include "server/state/storage.h"

#include <filesystem>

#include "server/state/anchor/etcd_anchoring.h"
#include "server/state/anchor/step_anchoring.h"
#include "server/state/journal/replacement.h"
#include "server/state/witness/file_witness.h"

namespace leafsign {

Unlock UnlockWith(MasterKey& master) {
  return [&master](const stored::WrappedStoreKey& wrapped) { return master.Unwrap(wrapped); };
}

Status Storage::OpenFiles(const Unlock& unlock) {
  RETURN_IF_ERROR(ClaimDataDirectory());
  RETURN_IF_ERROR(OpenJournal(unlock));
  // Always a real write, so that a disk that still fails costs no leaf.
  RETURN_IF_ERROR(journal_.Write([](Database& database) -> Status {
    RETURN_IF_ERROR(RaiseFormat(database));
    return PutSetting(database, kCompleteSetting, RandomString(8));
  }));
  if (options_.shared_table) {
    RETURN_IF_ERROR(AttachCluster());
  } else {
    ASSIGN_OR_RETURN(Directory directory, ClaimWitnessDirectory());
    RETURN_IF_ERROR(AttachWitness(std::move(directory)).status());
  }
  ledger_->ConfirmWith(*anchoring_);
  return ledger_->Load(store_file_->record().ledger_head());
}

Status Storage::ClaimDataDirectory() {
  StatusOr<Directory> directory = Directory::Claim(options_.data_directory, options_.ephemeral);
  if (absl::IsNotFound(directory.status())) {
    return NoStoreIn(options_.data_directory);
  }
  ASSIGN_OR_RETURN(data_directory_, std::move(directory));
  RETURN_IF_ERROR(room_.Open(data_directory_, options_.spare_bytes));
  return FinishReplacing(data_directory_);
}

StatusOr<Directory> Storage::ClaimWitnessDirectory() {
  std::error_code ignored;
  if (std::filesystem::equivalent(options_.data_directory, options_.witness_directory, ignored)) {
    return Error(
        Code::kInvalidArgument,
        "the witness needs a directory of its own, so that it outlasts a restore of the data");
  }
  // A store that has lost its witness must still start, to verify and to be recovered.
  RETURN_IF_ERROR(MakeDirectories(options_.witness_directory));
  return Directory::Claim(options_.witness_directory, options_.ephemeral);
}

Status Storage::OpenJournal(const Unlock& unlock) {
  return OpenJournal(unlock, data_directory_.PathOf(Journal::kFileName), Journal::Use::kWrite);
}

Status Storage::OpenJournal(const Unlock& unlock, const std::string& path, Journal::Use use) {
  Status status = journal_.Open(path, use);
  if (status.ok()) {
    status = Setting(kCompleteSetting).status();
  }
  return absl::IsNotFound(status) ? NoStoreIn(options_.data_directory)
                                  : (status.ok() ? UnlockJournal(unlock) : status);
}

Status Storage::CheckSlot() {
  const StatusOr<std::string> slot = Setting(kSlotSetting);
  RETURN_IF_ERROR(UnlessMissing(slot.status()));
  if (slot.value_or("") == (options_.shared_table ? std::to_string(options_.slot) : "")) {
    return absl::OkStatus();
  }
  if (!slot.ok()) {
    return Error(Code::kFailedPrecondition,
                 "this store was made without --etcd; to move its keys to a cluster, use `leafsign "
                 "key transfer`");
  }
  return Error(Code::kFailedPrecondition,
               "this journal is a cluster's, and needs --etcd and --slot {}", Printable(*slot));
}

Status Storage::UnlockJournal(const Unlock& unlock) {
  const StatusOr<std::string> bytes = Setting(kStoreKeySetting);
  stored::WrappedStoreKey wrapped;
  if (absl::IsNotFound(bytes.status()) || (bytes.ok() && !wrapped.ParseFromString(*bytes))) {
    return DamagedJournal("it has no store key");
  }
  RETURN_IF_ERROR(bytes.status());
  RETURN_IF_ERROR(CheckSlot());
  ASSIGN_OR_RETURN(keyring_, unlock(wrapped));
  wrapped_store_key_ = *bytes;
  ledger_ = std::make_unique<Ledger>(journal_, *keyring_, options_.clock);
  return absl::OkStatus();
}

StatusOr<bool> Storage::AttachWitness(Directory directory) {
  constexpr int64_t kWitnessPart = 32;  // Its files are small.
  RETURN_IF_ERROR(witness_room_.Open(directory, options_.spare_bytes / kWitnessPart));
  witness_ = std::make_unique<FileWitness>(std::move(directory), *keyring_, fuse_, witness_room_);
  ASSIGN_OR_RETURN(const bool has_file, LoadStoreFile());
  anchoring_ = std::make_unique<StepAnchoring>(*this);
  return has_file;
}

Status Storage::AttachCluster() {
  auto witness = std::make_unique<EtcdWitness>(options_, *keyring_);
  RETURN_IF_ERROR(witness->CheckCluster());
  auto anchoring = std::make_unique<EtcdAnchoring>(*this, *witness);
  RETURN_IF_ERROR(anchoring->Open());
  witness_ = std::move(witness);
  anchoring_ = std::move(anchoring);
  ASSIGN_OR_RETURN(const bool has_row, LoadStoreFile());
  return has_row ? absl::OkStatus() : store_file_->Renew();
}

Status Storage::CheckWritable() {
  RETURN_IF_ERROR(fuse_.Check());
  RETURN_IF_ERROR(anchoring_->Check());
  return witness_->CheckInTouch();
}

Status Storage::Health() {
  RETURN_IF_ERROR(CheckWritable());
  RETURN_IF_ERROR(room_.Check());
  return witness_room_.Check();
}

Status Storage::Probe() {
  RETURN_IF_ERROR(fuse_.Guard([&]() -> Status {
    RETURN_IF_ERROR(journal_.CheckInPlace());
    return witness_room_.CheckInPlace();
  }));
  return anchoring_->Probe();
}

StatusOr<bool> Storage::LoadStoreFile() {
  store_file_ = std::make_unique<StoreFile>(*witness_, *keyring_);
  return store_file_->Load();
}

void Storage::Close() {
  if (fuse_.Check().ok()) {
    fuse_.Blow(Error(Code::kUnavailable, "it has been closed")).IgnoreError();
  }
  journal_.Close();
  witness_->Close();
  room_.Close();
  witness_room_.Close();
  data_directory_ = {};
}

StatusOr<std::string> Storage::JournalStamp(const std::string& name) const {
  ASSIGN_OR_RETURN(const stored::FileStamp stamp, StampOf(data_directory_.file(), name));
  return stamp.SerializeAsString();
}

StatusOr<std::string> Storage::Setting(std::string_view name) {
  StatusOr<std::string> value;
  RETURN_IF_ERROR(journal_.Read(
      [&](Database& database) { return (value = GetSetting(database, name)).status(); }));
  return value;
}

}  // namespace leafsign
