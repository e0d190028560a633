// Streamed messages wait on disk, since signing reads a message more than once.
#pragma once

#include <atomic>

#include "common/file.h"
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

// One message, in a file that has no name.
class Spool {
 public:
  explicit Spool(SpoolSpace& space) : space_(space) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() { space_.used -= size_; }

  Status Append(std::string_view chunk);

  // Whatever is computed from this is void unless `status` is still OK afterwards.
  // Only its first reading can be abandoned: by the second, a leaf may have been spent.
  Message message(std::function<bool()> abandoned);
  const Status& status() const { return status_; }

 private:
  Status Store(std::string_view chunk);
  Status Replay(const ByteSink& sink);

  SpoolSpace& space_;
  File file_;
  uint64_t size_ = 0;
  std::function<bool()> abandoned_;
  Status status_;
};

}  // namespace leafsign
