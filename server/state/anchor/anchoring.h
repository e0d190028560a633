// A store hands out leaves and shares only while something outside its disks shows it to be the
// newest of its copies. This is how it asks: an anchor of its own, or etcd and the other replicas.
#pragma once

#include <atomic>
#include <functional>

#include "common/status.h"
#include "server/state/rules/anchor.h"

namespace leafsign {

// What becomes of the anchor's list of the shares that were taken.
enum class History : uint8_t {
  kKeep,
  kBegin,  // The operator has said which shares are used.
  kEnd,    // Nobody has.
};

// Safe to call from several threads. A store that is current stays so: if the anchor disagrees
// later, the fuse blows, and the store is opened and judged afresh.
class Anchoring {
 public:
  virtual ~Anchoring() = default;

  rules::Verdict verdict() const { return verdict_; }
  bool current() const { return verdict_ == rules::Verdict::kCurrent; }
  virtual std::string WhyUnknown() const = 0;

  struct Keys {
    bool any;
    bool all_authentic;  // Of their witness files.
  };
  // Asks again. kFailedPrecondition if another daemon has the anchor to itself. Needs the turn.
  virtual Status Consult(Keys keys) = 0;

  // Makes the store current, on the operator's word. Needs the turn, and Consult before it.
  virtual Status TakeOver(History history, rules::ShareSet taken) = 0;

  // Fails if the store's reservations may be another process's too. Check is free. Confirm must
  // pass after a leaf's use is settled and before it is made durable, and Pace comes before that.
  virtual Status Check() { return absl::OkStatus(); }
  virtual Status Confirm() = 0;
  virtual void Pace() {}

  // Asks whether the anchor would take the next step, without taking one.
  virtual Status Probe() = 0;

  // The rest is for a witness of files, each of which carries a step.
  using Writes = std::function<Status(const std::optional<rules::Step>&)>;
  // `writes` must put its step into the witness. That is a new one if the store is current.
  virtual Status TakeStep(rules::ShareSet /*taken*/, const Writes& writes) { return writes({}); }
  virtual std::optional<rules::Step> step() const { return {}; }
  virtual void NoteStep(const rules::Step& /*of_a_file*/) {}
  // A receipt has shown a rollback that the anchor missed.
  virtual Status EndHistory() { return absl::OkStatus(); }

  struct Taken {
    rules::ShareSet shares = 0;  // From a reserve, by a copy of the store that got further.
    bool complete = false;
  };
  virtual Taken taken() const { return {}; }

 protected:
  std::atomic<rules::Verdict> verdict_ = rules::Verdict::kUnknown;
};

}  // namespace leafsign
