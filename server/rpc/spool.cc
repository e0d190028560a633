#include "server/rpc/spool.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "server/custody/secret.h"

namespace leafsign {
namespace {

// The journal may be on the same disk, and an upload must not be what stops it.
constexpr uint64_t kSpaceLeftFree = uint64_t{64} << 20;

}  // namespace

Status CheckStreamSize(const SpoolOptions& options, uint64_t size) {
  if (size > options.largest_message) {
    return Error(Code::kInvalidArgument,
                 "the message is over the limit of {} bytes (--max-stream-bytes)",
                 options.largest_message);
  }
  return absl::OkStatus();
}

Status Spool::Append(std::string_view chunk) {
  const SpoolOptions& options = space_.options;
  size_ += chunk.size();
  const uint64_t used = space_.used += chunk.size();
  RETURN_IF_ERROR(CheckStreamSize(options, size_));
  if (used > options.total_bytes) {
    return Error(Code::kResourceExhausted,
                 "uploads are over their limit of {} bytes in all (--spool-bytes); try later",
                 options.total_bytes);
  }
  if (const Status stored = Store(chunk); !stored.ok()) {
    return Error(Code::kResourceExhausted, "cannot spool the message: {}; see --spool-dir",
                 MessageOf(stored));
  }
  const Lock lock(mutex_);
  stored_ += chunk.size();
  changed_.notify_all();
  return absl::OkStatus();
}

void Spool::Close(const Status& outcome) {
  const Lock lock(mutex_);
  closed_ = true;
  status_.Update(outcome);
  changed_.notify_all();
}

Status Spool::Store(std::string_view chunk) {
  if (file_.descriptor() < 0) {
    std::string path = space_.options.directory + "/leafsign-XXXXXX";
    file_ = File(mkostemp(path.data(), O_CLOEXEC), space_.options.directory);
    if (file_.descriptor() < 0 || unlink(path.c_str()) != 0) {
      return SystemError("create a file in", file_.path());
    }
  }
  struct statvfs disk = {};
  if (fstatvfs(file_.descriptor(), &disk) == 0 &&
      disk.f_bavail * disk.f_frsize < kSpaceLeftFree + chunk.size()) {
    return Error(Code::kResourceExhausted, "{} is nearly full", Quoted(file_.path()));
  }
  return file_.Write(chunk);
}

StatusOr<uint64_t> Spool::AwaitMoreThan(uint64_t offset) {
  Lock lock(mutex_);
  changed_.wait(lock, [&]() REQUIRES(mutex_) { return closed_ || stored_ > offset; });
  RETURN_IF_ERROR(status_);
  return stored_;
}

Status Spool::Replay(const ChunkSink& sink) {
  for (uint64_t offset = 0;;) {
    ASSIGN_OR_RETURN(const uint64_t stored, AwaitMoreThan(offset));
    if (stored == offset) {
      return absl::OkStatus();
    }
    const uint64_t end =
        std::min(stored, offset + kLargestChunk);  // So that an error is soon seen.
    RETURN_IF_ERROR(file_.ReadChunksBetween(std::exchange(offset, end), end, sink));
  }
}

Message Spool::message(std::function<bool()> abandoned) {
  return [this, abandoned = std::move(abandoned)](const ByteSink& sink) {
    const Status read = Replay([&](std::string_view chunk) {
      sink(AsBytes(chunk));
      return abandoned() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
    });
    if (!read.ok()) {
      // So that no two such readings agree, and a signature on one fails its check.
      sink(Secret::Random(32).view());
      Close(read);
    }
  };
}

Status Spool::status() const {
  const Lock lock(mutex_);
  return status_;
}

}  // namespace leafsign
