// A key held in memory, for benchmarks and known answers. It signs with whichever leaf it is told,
// so nothing that it signs may ever be trusted.
#pragma once

#include <map>
#include <mutex>

#include "crypto/tree_parts.h"

namespace leafsign {

class PracticeKey {
 public:
  PracticeKey(const Algorithm& algorithm, const CodePath& path, Bytes seeds, unsigned threads);

  // Call this first.
  StatusOr<PublicKey> Generate(const Progress& progress = [](double) { return true; });

  StatusOr<Bytes> SignWithLeaf(const PublicKey& key, uint64_t leaf, ByteView message);
  uint64_t FindCounter(const PublicKey& key, uint64_t leaf, ByteView message,
                       unsigned effort) const;
  Bytes SignStateless(const PublicKey& key, ByteView randomness, ByteView frame, ByteView message);

  // The `number`th signature of a key of either kind. It stays within the trees that were
  // generated.
  StatusOr<Bytes> SignAny(const PublicKey& key, uint64_t number, ByteView message);

 private:
  const Algorithm& algorithm_;
  CodePath path_;
  Bytes seeds_;
  unsigned threads_;
  std::unique_ptr<StatelessSigner> stateless_;
  std::unique_ptr<StatefulSigner> stateful_;
  std::unique_ptr<TreeParts> parts_;
  std::mutex mutex_;
  std::map<TreeId, Part> top_trees_;
};

}  // namespace leafsign
