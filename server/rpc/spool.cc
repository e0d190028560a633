#include "server/rpc/spool.h"

#include <sys/statvfs.h>
#include <unistd.h>

namespace leafsign {
namespace {

// The journal may be on the same disk, and an upload must not be what stops it.
constexpr uint64_t kSpaceLeftFree = uint64_t{64} << 20;

}  // namespace

Status Spool::Append(std::string_view chunk) {
  const SpoolOptions& options = space_.options;
  size_ += chunk.size();
  const uint64_t used = space_.used += chunk.size();
  if (size_ > options.largest_message) {
    return Error(Code::kInvalidArgument,
                 "the message is over the limit of {} bytes (--max-stream-bytes)",
                 options.largest_message);
  }
  if (used > options.total_bytes) {
    return Error(Code::kResourceExhausted,
                 "uploads are over their limit of {} bytes in all (--spool-bytes); try later",
                 options.total_bytes);
  }
  const Status stored = Store(chunk);
  return stored.ok() ? stored
                     : Error(Code::kResourceExhausted,
                             "cannot spool the message: {}; see --spool-dir", MessageOf(stored));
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

Status Spool::Replay(const ByteSink& sink) {
  const std::function<bool()> abandoned = std::exchange(abandoned_, [] { return false; });
  if (lseek(file_.descriptor(), 0, SEEK_SET) != 0) {
    return SystemError("rewind a file in", file_.path());
  }
  return file_.ReadChunks([&](std::string_view chunk) {
    sink(AsBytes(chunk));
    return abandoned() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
  });
}

Message Spool::message(std::function<bool()> abandoned) {
  abandoned_ = std::move(abandoned);
  return [this](const ByteSink& sink) { status_.Update(Replay(sink)); };
}

}  // namespace leafsign
