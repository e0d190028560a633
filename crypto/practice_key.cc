#include "crypto/practice_key.h"

#include "crypto/sphincs_message.h"

namespace leafsign {
namespace {

class PartsInMemory final : public TreeParts {
 public:
  using TreeParts::TreeParts;

  StatusOr<Part> Get(const PartId& id) override {
    Part& part = parts_[id];
    if (!part) {
      ASSIGN_OR_RETURN(Bytes bytes, Compute(id));
      part = std::make_shared<const Bytes>(std::move(bytes));
    }
    return part;
  }

 private:
  std::map<PartId, Part> parts_;
};

}  // namespace

PracticeKey::PracticeKey(const Algorithm& algorithm, const CodePath& path, Bytes seeds,
                         unsigned threads)
    : algorithm_(algorithm), path_(path), seeds_(std::move(seeds)), threads_(threads) {
  if (algorithm.stateful()) {
    stateful_ = MakeStatefulSigner(algorithm, path, seeds_);
    parts_ = std::make_unique<PartsInMemory>(algorithm, *stateful_, threads);
  } else {
    stateless_ = MakeStatelessSigner(algorithm, path, seeds_);
  }
}

StatusOr<PublicKey> PracticeKey::Generate(const Progress& progress) {
  return stateful_ ? parts_->Generate(progress)
                   : PublicKey::FromRaw(algorithm_, stateless_->RawPublicKey(threads_));
}

StatusOr<Bytes> PracticeKey::SignWithLeaf(const PublicKey& key, uint64_t leaf, ByteView message) {
  ASSIGN_OR_RETURN(const LeafProof proof, parts_->ProofOf(leaf));
  return stateful_->Sign(key, leaf, proof, DigesterOf(path_, MessageFrom(message)));
}

uint64_t PracticeKey::FindCounter(const PublicKey& key, uint64_t leaf, ByteView message,
                                  unsigned effort) const {
  return *stateful_->FindCounter(key, leaf, MessageFrom(message), effort, threads_,
                                 [](double) { return true; });
}

Bytes PracticeKey::SignStateless(const PublicKey& key, ByteView randomness, ByteView frame,
                                 ByteView message) {
  const auto cache = [&](TreeId id, const std::function<Bytes()>& build) {
    std::unique_lock lock(mutex_);
    Part& tree = top_trees_[id];
    lock.unlock();  // One signature asks for each tree once.
    return tree ? tree : tree = std::make_shared<const Bytes>(build());
  };
  const Message whole = MessageFrom(message);
  const Bytes randomizer =
      MessageRandomizer(path_, key, Seeds(seeds_).secret_prf, randomness, frame, whole);
  return stateless_->Sign(key, randomizer, frame, DigesterOf(path_, whole), {threads_, cache});
}

StatusOr<Bytes> PracticeKey::SignAny(const PublicKey& key, uint64_t number, ByteView message) {
  if (stateful_) {
    return SignWithLeaf(key, LowBits(number, algorithm_.tree_height()), message);
  }
  ASSIGN_OR_RETURN(const Bytes frame, Frame(key));
  return SignStateless(key, ToBigEndian(number, algorithm_.n), frame, message);
}

}  // namespace leafsign
