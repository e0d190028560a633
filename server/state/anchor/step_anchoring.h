// Keeps a witness of files and an anchor in step, as rules/anchor.h describes.
#pragma once

#include "server/state/storage.h"

namespace leafsign {

class StepAnchoring final : public Anchoring {
 public:
  explicit StepAnchoring(Storage& storage);

  std::string WhyUnknown() const override;
  Status Consult(Keys keys) override;
  Status TakeOver(History history, rules::ShareSet taken) override;
  Status Check() override;
  Status Confirm() override;
  Status Probe() override;
  Status TakeStep(rules::ShareSet taken, const Writes& writes) override;
  std::optional<rules::Step> step() const override { return disk(); }
  void NoteStep(const rules::Step& of_a_file) override;
  Status EndHistory() override;
  Taken taken() const override;

 private:
  rules::Step disk() const;
  Status ReadAnchor() REQUIRES(stepping_);
  Status Judge(bool whole) REQUIRES(stepping_);
  Status WriteStoreFile(const rules::Step& step) REQUIRES(stepping_);
  Status SwapIn(const rules::Step& step) REQUIRES(stepping_);
  Status SwapInOrFail(const rules::Step& step) REQUIRES(stepping_);

  Storage& storage_;
  Anchor* const anchor_;  // With none, every step is taken to have reached it.
  Heartbeat* const heartbeat_;
  const uint64_t gaps_at_start_;

  Mutex stepping_;                                 // Held from a step's write to its swap.
  std::string sealed_ ABSL_GUARDED_BY(stepping_);  // The anchor's record, as it was last seen.

  mutable Mutex mutex_;
  rules::Step disk_ ABSL_GUARDED_BY(mutex_);
  std::optional<rules::Step> anchored_ ABSL_GUARDED_BY(mutex_);
  Status obstacle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
