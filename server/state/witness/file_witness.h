// A directory of sealed files that can tell whether they are copies. Each holds its own inode
// number and birth time, and is authentic only while those are true. docs/state.md has the reasons.
#pragma once

#include "common/mutex.h"
#include "server/state/fuse.h"
#include "server/state/room.h"
#include "server/state/witness/witness.h"

namespace leafsign {

// Of `name` in the directory `file`, or of `file` itself.
StatusOr<stored::FileStamp> StampOf(const File& file, const std::string& name = "");

// What KeepStoreKey was given, in a witness directory.
StatusOr<std::string> ReadStoreKey(const Directory& witness);

class FileWitness final : public Witness {
 public:
  FileWitness(Directory directory, const Keyring& keyring, Fuse& fuse, Room& room)
      : directory_(std::move(directory)), keyring_(keyring), fuse_(fuse), room_(room) {}

  // These two are for start-up. Read also finishes a Write that was interrupted.
  StatusOr<std::vector<std::string>> List() const override;
  StatusOr<WitnessReading> Read(const std::string& name) override;

  // If the entry was authentic, this fails unless its file is still there and has had no other
  // successor. A failure blows the fuse.
  Status Write(WitnessEntry& entry, std::string_view record, rules::News news) override;

  Status KeepStoreKey(const std::string& wrapped) override;
  void Close() override;

 private:
  StatusOr<stored::WitnessFile> Load(const File& file, const std::string& name) const;
  Status Save(const File& file, const std::string& name, const stored::WitnessFile& contents) const;
  StatusOr<File> CreateSuccessor(const std::string& name) const REQUIRES_SHARED(closing_);
  Status Replace(WitnessEntry& entry, std::string_view record) REQUIRES_SHARED(closing_);
  StatusOr<bool> RetirePredecessor(const std::string& name, const stored::FileStamp& successor)
      REQUIRES_SHARED(closing_);

  mutable SharedMutex closing_;  // Shared by every use of the directory.
  Directory directory_ ABSL_GUARDED_BY(closing_);
  const Keyring& keyring_;
  Fuse& fuse_;
  Room& room_;
};

}  // namespace leafsign
