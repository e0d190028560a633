// Preloaded, this adds SLOW_DISK_MICROSECONDS to every sync, as a cloud's disk would.
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

namespace {

int Slowly(long call, int file) {
  const char* delay = secure_getenv("SLOW_DISK_MICROSECONDS");
  usleep(delay != nullptr ? std::strtoul(delay, nullptr, 10) : 0);
  return static_cast<int>(syscall(call, file));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {
__attribute__((visibility("default"))) int fsync(int file) { return Slowly(SYS_fsync, file); }
__attribute__((visibility("default"))) int fdatasync(int file) {
  return Slowly(SYS_fdatasync, file);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
