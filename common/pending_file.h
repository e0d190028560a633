// Output that appears whole or not at all.
#pragma once

#include <span>
#include <vector>

#include "common/file.h"

namespace leafsign {

// One name for all that lead to the same output: the end of its symbolic links, or "-" for standard
// output, which /dev/stdout and /dev/fd/1 also are.
std::string ResolveOutput(const std::string& target);

// Collects bytes beside its target, and takes the target's place on Commit. Written directly are a
// target that is not a regular file, and one that stands for an open file, such as "-" or
// /dev/fd/3.
class PendingFile {
 public:
  // Sets `room` bytes aside, so that a full disk shows now. The umask applies to `mode`.
  static StatusOr<PendingFile> Create(const std::string& target, mode_t mode, size_t room = 0);

  PendingFile(PendingFile&& other) noexcept;
  PendingFile& operator=(PendingFile&&) = delete;
  ~PendingFile();

  const File& file() const { return file_; }
  bool direct() const { return direct_; }

  enum class Existing : uint8_t { kReplace, kRefuse };
  Status Commit(Existing existing = Existing::kReplace);
  // One outcome for each. Their syncs overlap, and each folder is synced once.
  static std::vector<Status> CommitAll(std::span<PendingFile* const> files,
                                       Existing existing = Existing::kReplace);
  // Writes the last bytes, and commits.
  Status Finish(std::string_view bytes, Existing existing = Existing::kReplace);

  // For a process that is about to die of a signal. No file is created or committed after this.
  static void AbandonAll();

 private:
  PendingFile(File file, std::string temporary_path)
      : file_(std::move(file)), temporary_path_(std::move(temporary_path)) {}
  Status Install(Existing existing);

  File file_;  // Its path is the target's.
  std::string temporary_path_;
  bool direct_ = temporary_path_.empty();
};

}  // namespace leafsign
