// Builds trees before they are needed, so that signing seldom waits for one.
#pragma once

#include "common/mutex.h"
#include "server/state/allocator/held_key.h"
#include "server/trees/tree_store.h"

namespace leafsign {

// Safe to call from several threads. It has none of its own.
class TreeBuilder {
 public:
  TreeBuilder(Storage& storage, TreeStore& trees) : storage_(storage), trees_(trees) {}

  // Asks for the trees of the key's next leaf.
  void Prepare(HeldKey& key);
  // Asks for the next tree once the key has shown that it signs often enough, and from the middle
  // of this leaf's tree on, for the one after that.
  void NoteUse(HeldKey& key, uint64_t leaf);

  // Does a little of what was asked for one key, so that a tall tree holds up no other. It waits up
  // to `patience` for there to be work, and is false if there was none.
  StatusOr<bool> Work(absl::Duration patience, const std::function<bool()>& abandoned);

 private:
  struct Job {
    HeldKey* key;
    uint64_t leaf;  // The trees are those of the first unused leaf from this one on.
    size_t parts_done = 0;
  };

  void Ask(HeldKey& key, uint64_t from_leaf);
  // True once the job is done.
  StatusOr<bool> Advance(Job& job, const std::function<bool()>& abandoned);
  Status DropOldTrees(const HeldKey& key);

  Storage& storage_;
  TreeStore& trees_;
  Mutex mutex_;
  std::condition_variable asked_;
  std::list<Job> queue_ ABSL_GUARDED_BY(mutex_);
  std::map<HeldKey*, uint64_t> last_asked_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
