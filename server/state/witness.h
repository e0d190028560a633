// The second copy of what the journal must never forget: files in a directory, or rows in etcd.
#pragma once

#include <optional>

#include "server/state/keyring.h"

namespace leafsign {

// One name in the witness, and what is known of the record that has it.
struct WitnessSlot {
  std::string name;
  std::optional<stored::FileStamp> stamp = {};  // Of a file, if that is authentic.
  std::optional<std::string> row = {};          // In etcd, as it was last seen.
  std::string_view fault = "is missing";        // With neither, why, as in "the file is missing".

  bool authentic() const { return stamp || row; }
};

struct Testimony {
  WitnessSlot slot;
  std::optional<std::string> record;  // A copy has one too, though it may be out of date.
};

// What a write means to the other replicas of a cluster.
enum class News : uint8_t {
  kNone,
  kRepair,  // They must read it.
  kAct,     // They must read it, and it is refused unless the writer has read all their news.
};

// Safe to call from several threads, for different slots.
class Witness {
 public:
  virtual ~Witness() = default;

  virtual StatusOr<std::vector<std::string>> List() const = 0;
  virtual StatusOr<Testimony> Read(const std::string& name) = 0;
  // Durably replaces the slot's record. kAborted means that nothing was written, because another
  // replica was quicker. After any other failure, it is unknown whether it was.
  virtual Status Write(WitnessSlot& slot, std::string_view record, News news) = 0;

  // Fails if other replicas may have done things that this one does not know of.
  virtual Status CheckInTouch() const { return absl::OkStatus(); }
  virtual void Close() {}
};

constexpr std::string_view kKeySuffix = ".key";
constexpr std::string_view kStoreSuffix = ".store";

// Repeats `attempt` for as long as it is aborted, within reason.
Status UntilUnopposed(const std::function<Status()>& attempt);

}  // namespace leafsign
