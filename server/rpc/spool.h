// Streamed messages wait on disk, since signing reads a message more than once.
#pragma once

#include <atomic>
#include <condition_variable>

#include "common/file.h"
#include "common/mutex.h"
#include "crypto/hasher.h"

namespace leafsign {

struct SpoolOptions {
  std::string directory = "/var/tmp";
  uint64_t largest_message = uint64_t{64} << 30;
  uint64_t total_bytes = uint64_t{64} << 30;
};

// What all uploads share.
struct SpoolSpace {
  SpoolOptions options;
  std::atomic<uint64_t> used = 0;
};

// For every streamed message, spooled or not.
Status CheckStreamSize(const SpoolOptions& options, uint64_t size);

// One message, in a file that has no name. One thread writes it, and any may read it meanwhile.
class Spool {
 public:
  explicit Spool(SpoolSpace& space) : space_(space) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() { space_.used -= size_; }

  Status Append(std::string_view chunk);
  uint64_t size() const { return size_; }  // For the writer.
  // After the last chunk; or with an error, which ends every reading.
  void Close(const Status& outcome = absl::OkStatus());

  // A reading waits for more until the spool is closed. Whatever is computed from it is void unless
  // `status` is still OK afterwards.
  Message message(std::function<bool()> abandoned = [] { return false; });
  Status status() const;

 private:
  Status Store(std::string_view chunk);
  // How much can be read, once that is more than `offset` or no more will come.
  StatusOr<uint64_t> AwaitMoreThan(uint64_t offset);
  Status Replay(const ChunkSink& sink);

  SpoolSpace& space_;
  File file_;
  uint64_t size_ = 0;  // As charged to the space.
  mutable Mutex mutex_;
  std::condition_variable changed_;
  uint64_t stored_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
