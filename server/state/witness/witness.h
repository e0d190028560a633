// The second copy of what the journal must never forget: files in a directory, or rows in etcd.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <optional>

#include "server/custody/keyring.h"
#include "server/state/rules/events.h"

namespace leafsign {

// One name in the witness, and what is known of the record that has it.
struct WitnessEntry {
  std::string name;
  std::optional<stored::FileStamp> stamp = {};  // Of a file, if that is authentic.
  std::optional<std::string> row = {};          // In etcd, as it was last seen.
  std::string_view fault = "is missing";        // With neither, why, as in "the file is missing".

  bool authentic() const { return stamp || row; }
};

struct WitnessReading {
  WitnessEntry entry;
  std::optional<std::string> record;  // A copy has one too, though it may be out of date.
};

// Safe to call from several threads, for different entries.
class Witness {
 public:
  virtual ~Witness() = default;

  virtual StatusOr<std::vector<std::string>> List() const = 0;
  virtual StatusOr<WitnessReading> Read(const std::string& name) = 0;
  // Durably replaces the entry's record. kAborted means that nothing was written, because another
  // replica was quicker. After any other failure, it is unknown whether it was.
  virtual Status Write(WitnessEntry& entry, std::string_view record, rules::News news) = 0;

  // Whether other replicas write to it too. If none do, the next four have nothing to do.
  virtual bool shared() const { return false; }
  // Gives `learn` every key's record, by its name, if there may be news. One call at a time.
  using Readings = std::map<std::string, WitnessReading>;
  using Learn = std::function<Status(Readings)>;
  virtual Status Survey(const Learn& /*learn*/) { return absl::OkStatus(); }
  // Fails if other replicas may have done things that this one does not know of.
  virtual Status CheckInTouch() const { return absl::OkStatus(); }
  // Fails if its last write did, though it may still answer reads.
  virtual Status CheckLastWrite() const { return absl::OkStatus(); }
  // Returns once every replica either knows what has been written so far, or refuses to sign.
  virtual void AwaitReplicas() const {}

  // With this and the master key, the witness alone brings every key back.
  virtual Status KeepStoreKey(const std::string& /*wrapped*/) { return absl::OkStatus(); }

  virtual void Close() {}
};

constexpr std::string_view kKeySuffix = ".key";
constexpr std::string_view kStoreSuffix = ".store";

// Repeats `attempt` for as long as it is aborted, within reason.
Status RetryOnConflict(const std::function<Status()>& attempt);

}  // namespace leafsign
