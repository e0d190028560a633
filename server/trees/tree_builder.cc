#include "server/trees/tree_builder.h"

namespace leafsign {
namespace {

// A key that has used less than this part of its tree may never need the next.
constexpr uint64_t kLookAheadFraction = 16;
constexpr size_t kPartsPerTurn = 4;

// With all the cores, building slows the calls down in bursts. With half, it may fall behind them.
unsigned ThreadsFor(const HeldKey& key, uint64_t leaf, unsigned all) {
  const uint64_t tree_size = uint64_t{1} << key.algorithm().tree_height();
  const bool well_ahead = leaf > key.UnusedLeaf().value_or(0) + tree_size + tree_size / 4;
  return well_ahead ? (all + 1) / 2 : all;
}

}  // namespace

void TreeBuilder::Prepare(HeldKey& key) {
  if (const std::optional<uint64_t> leaf = key.UnusedLeaf()) {
    Ask(key, *leaf);
  }
}

void TreeBuilder::NoteUse(HeldKey& key, uint64_t leaf) {
  const uint64_t tree_size = uint64_t{1} << key.algorithm().tree_height();
  const uint64_t used = leaf % tree_size;
  if (key.algorithm().layers > 1 && used >= tree_size / kLookAheadFraction) {
    Ask(key, leaf - used + (used < tree_size / 2 ? 1 : 2) * tree_size);
  }
}

void TreeBuilder::Ask(HeldKey& key, uint64_t from_leaf) {
  const Lock lock(mutex_);
  const auto [last, first_time] = last_asked_.try_emplace(&key, from_leaf);
  if (first_time || std::exchange(last->second, from_leaf) != from_leaf) {
    queue_.push_back({&key, from_leaf});
    asked_.notify_one();
  }
}

StatusOr<bool> TreeBuilder::Work(absl::Duration patience, const std::function<bool()>& abandoned) {
  Lock lock(mutex_);
  if (!asked_.wait_for(lock, absl::ToChronoMilliseconds(patience),
                       [&]() REQUIRES(mutex_) { return !queue_.empty(); })) {
    return false;
  }
  Job job = queue_.front();
  queue_.pop_front();
  lock.unlock();
  ASSIGN_OR_RETURN(const bool done, Advance(job, abandoned));
  if (done) {
    RETURN_IF_ERROR(DropOldTrees(*job.key));
  } else {
    lock.lock();
    queue_.push_back(job);
  }
  return true;
}

StatusOr<bool> TreeBuilder::Advance(Job& job, const std::function<bool()>& abandoned) {
  const HeldKey& key = *job.key;
  const std::optional<uint64_t> leaf = job.parts_done > 0 ? job.leaf : key.UnusedLeaf(job.leaf);
  if (!leaf || key.Ask(rules::WhyUnavailable)) {
    return true;
  }
  job.leaf = *leaf;
  const int64_t tag = key.pair().tree_tag();
  const std::vector<PartId> parts = PartsAbove(key.algorithm(), job.leaf);
  if (StatusOr<bool> built = trees_.Has(tag, parts.back()); !built.ok() || *built) {
    return built;
  }
  ASSIGN_OR_RETURN(const Secret seeds, key.Seeds());
  const auto signer =
      MakeStatefulSigner(key.algorithm(), storage_.options().code_path, seeds.view());
  StoredTrees trees(trees_, ThreadsFor(key, job.leaf, storage_.options().threads), key.algorithm(),
                    *signer, tag, abandoned);
  const size_t end = std::min(job.parts_done + kPartsPerTurn, parts.size());
  for (; job.parts_done < end; ++job.parts_done) {
    RETURN_IF_ERROR(trees.Get(parts[job.parts_done]).status());
  }
  return end == parts.size();
}

// The tree before the current one stays, for signatures under way and for retries.
Status TreeBuilder::DropOldTrees(const HeldKey& key) {
  const Algorithm& algorithm = key.algorithm();
  const LeafId current = algorithm.LeafAt(key.UnusedLeaf().value_or(0));
  for (TreeId tree = current.tree; tree.index > 1; tree = algorithm.ParentOf(tree).tree) {
    RETURN_IF_ERROR(trees_.DropTreesBefore(key.pair().tree_tag(), {tree.layer, tree.index - 1}));
  }
  return absl::OkStatus();
}

}  // namespace leafsign
