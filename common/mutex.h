// The standard mutexes, annotated so that Clang checks each use of what they guard.
// docs/architecture.md gives the order in which the daemon takes them.
#pragma once

#include <absl/base/thread_annotations.h>

#include <mutex>
#include <shared_mutex>

#define REQUIRES(mutex) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)
#define REQUIRES_SHARED(mutex) ABSL_SHARED_LOCKS_REQUIRED(mutex)

namespace leafsign {

template <class Standard>
class ABSL_LOCKABLE AnnotatedMutex : public Standard {};
using Mutex = AnnotatedMutex<std::mutex>;
using SharedMutex = AnnotatedMutex<std::shared_mutex>;

template <class Standard>
class ABSL_SCOPED_LOCKABLE Lock : public std::unique_lock<Standard> {
 public:
  explicit Lock(AnnotatedMutex<Standard>& held) ABSL_EXCLUSIVE_LOCK_FUNCTION(held)
      : std::unique_lock<Standard>(held) {}
  ~Lock() ABSL_UNLOCK_FUNCTION() {}

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { std::unique_lock<Standard>::lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { std::unique_lock<Standard>::unlock(); }
};

class ABSL_SCOPED_LOCKABLE SharedLock : public std::shared_lock<std::shared_mutex> {
 public:
  explicit SharedLock(SharedMutex& held) ABSL_SHARED_LOCK_FUNCTION(held) : shared_lock(held) {}
  ~SharedLock() ABSL_UNLOCK_FUNCTION() {}
};

}  // namespace leafsign
