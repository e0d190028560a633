// Keeps room in hand on a directory's volume, as a spare file. Signing stops before the volume is
// full. The writes that remain, such as those of start-up, pruning and backups, borrow from the
// spare, so they work even if another program has taken all the free space.
#pragma once

#include <atomic>

#include "common/mutex.h"
#include "server/state/directory.h"

namespace leafsign {

// Safe to call from several threads. Until it is opened, it has no limit.
class Room {
 public:
  // The spare has `usual_spare` bytes, or fewer on a small volume.
  Status Open(const Directory& directory, int64_t usual_spare);
  void Close();

  // What one write should stay within.
  int64_t stride() const { return stride_; }
  // What can still be written before signing stops. It is negative after that.
  int64_t left() const { return left_; }
  // kResourceExhausted unless `what` fits.
  Status CheckFits(int64_t bytes, std::string_view what) const;
  // Fails while signing must stop.
  Status Check() const;
  // Fails if the directory has been swapped for another.
  Status CheckInPlace() const;

  // Before a write: makes sure of a stride of free space, or of `bytes`, as far as the spare goes.
  void Borrow(int64_t bytes = 0);
  // Looks at the volume again, and restores the spare if there is room.
  void Refill();
  // After a write: what a checkpoint may add to the journal, and what the journal can reuse within
  // itself.
  void NoteJournal(int64_t log_bytes, int64_t reusable_bytes);

 private:
  void Measure() REQUIRES(mutex_);
  void Resize(int64_t size) REQUIRES(mutex_);

  std::atomic<int64_t> stride_ = int64_t{8} << 20;
  std::atomic<int64_t> left_ = INT64_MAX / 2;  // So that sums with it cannot overflow.
  std::atomic<bool> read_only_ = false;

  mutable Mutex mutex_;
  File directory_ ABSL_GUARDED_BY(mutex_);
  int64_t whole_spare_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t spare_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t free_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t promised_ ABSL_GUARDED_BY(mutex_) = 0;  // To a write that is under way.
  int64_t log_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t reusable_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace leafsign
