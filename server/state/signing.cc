#include "server/state/signing.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>
#include <spdlog/spdlog.h>

#include "api/frame.h"
#include "api/ledger_chain.h"
#include "api/limits.h"
#include "server/state/recovery.h"

namespace leafsign {
namespace {

// The ledger keeps a rapid signature's counter, so that a retry need not search again.
constexpr const char* kCounterDetail = "counter ";

std::string Sha256(const Message& message) { return AsString(Sha256Of({}, message)); }

// A signature that is not yet released. A retry's has no ticket, and needs no entry.
struct Unreleased {
  v1::SignResponse response;
  std::optional<Ticket> ticket = {};
  Ledger::Draft draft = {};
};

// Signs one order with one key version, whose seeds it holds in the clear.
class Signing {
 public:
  Signing(Store& store, const Call& call, const SignOrder& order, HeldKey& key, Secret seeds)
      : store_(store), call_(call), order_(order), key_(key), seeds_(std::move(seeds)) {}

  StatusOr<Unreleased> Afresh(v1::LedgerEntry entry, std::string retry_key) {
    const bool stateful = key_.algorithm().stateful();
    // Any long work on trees comes before the ticket, so that a caller who gives up costs no leaf.
    if (const std::optional<uint64_t> likely_leaf = key_.UnusedLeaf()) {
      RETURN_IF_ERROR(ProofOf(*likely_leaf).status());
    }
    if (call_.abandoned()) {
      return Error(Code::kCancelled, "the call was cancelled before it was signed");
    }
    const std::string& name = key_.pair().name();
    ASSIGN_OR_RETURN(Journal::Access charge, store_.quotas().Charge(call_, name));
    absl::Cleanup refund = [&] { store_.quotas().Refund(call_, name); };
    ASSIGN_OR_RETURN(Ticket ticket, key_.TakeTicket());
    std::move(refund).Cancel();
    ASSIGN_OR_RETURN(const std::string counter, FindCounter(ticket.leaf()));
    if (!counter.empty()) {
      entry.set_detail(kCounterDetail + Hex(counter));
    }
    ASSIGN_OR_RETURN(v1::SignResponse response, Respond(ticket.leaf(), counter));
    if (stateful) {
      store_.builder().NoteUse(key_, ticket.leaf());
      entry.set_leaf_index(ticket.leaf());
      response.set_remaining(ticket.remaining());
      response.set_receipt(MakeReceipt(store_, key_, ticket.leaf()));
    }
    entry.set_signature_sha256(Sha256(MessageFrom(AsBytes(response.signature()))));
    const auto count = [&key = key_, charge = std::move(charge)](Database& database) -> Status {
      RETURN_IF_ERROR(charge(database));
      return database.Run(
          "INSERT INTO counts VALUES (?, 1) ON CONFLICT DO UPDATE SET signatures = signatures + 1",
          {key.pair().id()});
    };
    return Unreleased{std::move(response),
                      std::move(ticket),
                      {key_.About(std::move(entry)), std::move(retry_key), count}};
  }

  // The only use of a leaf without a ticket. It releases nothing but the bytes that were released
  // before.
  StatusOr<Unreleased> Again(const v1::LedgerEntry& earlier) {
    const std::string counter =
        absl::HexStringToBytes(absl::StripPrefix(earlier.detail(), kCounterDetail));
    ASSIGN_OR_RETURN(v1::SignResponse response, Respond(earlier.leaf_index(), counter));
    if (Sha256(MessageFrom(AsBytes(response.signature()))) != earlier.signature_sha256()) {
      return Fault("differs from the one in the ledger");
    }
    response.set_remaining(key_.Describe().remaining());
    return Unreleased{std::move(response)};
  }

 private:
  const CodePath& path() const { return store_.options().code_path; }

  const StatefulSigner& stateful_signer() {
    if (!stateful_signer_) {
      stateful_signer_ = MakeStatefulSigner(key_.algorithm(), path(), seeds_.view());
    }
    return *stateful_signer_;
  }

  StatusOr<LeafProof> ProofOf(uint64_t leaf) {
    return StoredTrees(store_.trees(), store_.options().threads, key_.algorithm(),
                       stateful_signer(), key_.pair().tree_tag(), call_.abandoned)
        .ProofOf(leaf);
  }

  Status Fault(std::string_view finding) {
    store_.trees().ForgetCached();
    const Status fault = Error(
        Code::kInternal, "a signature by {} {}, and was withheld; check this machine's hardware",
        key_.Title(), finding);
    spdlog::critical("{}", MessageOf(fault));
    return fault;
  }

  // Gives `work` the number of threads that it may use.
  template <class Work>
  auto WithPartOfTheCores(const Work& work) {
    const unsigned under_way = ++store_.long_signatures();
    const absl::Cleanup done = [&] { --store_.long_signatures(); };
    return work(std::max(1U, store_.options().threads / under_way));
  }

  // Empty unless the key is rapid.
  StatusOr<std::string> FindCounter(uint64_t leaf) {
    if (key_.pair().rapid_effort() == 0) {
      return "";
    }
    const Searches::Subject subject = {key_.pair().name(), call_.caller};
    const absl::Cleanup end = [&] { store_.searches().End(subject); };
    Status status;
    const auto go_on = [&](double done) {
      store_.searches().Set(subject, done);
      status = call_.abandoned()
                   ? Error(Code::kCancelled, "the search was cancelled, and its leaf is burned")
                   : key_.CheckUsable();
      return status.ok();
    };
    const std::optional<uint64_t> counter = WithPartOfTheCores([&](unsigned threads) {
      return stateful_signer().FindCounter(key_.public_key(), leaf, order_.message,
                                           key_.pair().rapid_effort(), threads, go_on);
    });
    RETURN_IF_ERROR(status);
    return AsString(ToBigEndian(counter.value(), kCounterSize));
  }

  Bytes SignStateless(ByteView frame, unsigned threads) {
    const SigningAids aids = {threads, [&](TreeId tree, const std::function<Bytes()>& build) {
                                return store_.trees().GetUnstored(key_.pair().tree_tag(), tree,
                                                                  build);
                              }};
    return MakeStatelessSigner(key_.algorithm(), path(), seeds_.view())
        ->Sign(key_.public_key(), Secret::Random(key_.algorithm().n).view(), frame, order_.message,
               aids);
  }

  // Signs, and verifies the result.
  StatusOr<v1::SignResponse> Respond(uint64_t leaf, const std::string& counter) {
    const Message message = counter.empty()
                                ? order_.message
                                : WithCounter(order_.message, FromBigEndian(AsBytes(counter)));
    const Algorithm& algorithm = key_.algorithm();
    ASSIGN_OR_RETURN(const Bytes frame, FrameOf(key_.public_key(), *order_.request));
    v1::SignResponse response;
    Bytes signature;
    if (algorithm.stateful()) {
      ASSIGN_OR_RETURN(const LeafProof proof, ProofOf(leaf));
      signature = stateful_signer().Sign(key_.public_key(), leaf, proof, message);
      response.set_leaf_index(leaf);
    } else {
      signature =
          WithPartOfTheCores([&](unsigned threads) { return SignStateless(frame, threads); });
    }
    if (!Verify(path(), key_.public_key(), frame, message, signature)) {
      return Fault("does not verify");
    }
    response.set_counter(counter);
    response.set_signature(AsString(signature));
    response.set_key_version(key_.pair().version());
    return response;
  }

  Store& store_;
  const Call& call_;
  const SignOrder& order_;
  HeldKey& key_;
  Secret seeds_;
  std::unique_ptr<StatefulSigner> stateful_signer_;
};

std::string DetailOf(const v1::SignRequest& request) {
  const Prehash* prehash = FindPrehash(request.prehash()).value_or(nullptr);
  const std::string context = request.context().empty() ? "" : "context " + Hex(request.context());
  return prehash == nullptr
             ? context
             : fmt::format("prehash {}{}{}", prehash->name, context.empty() ? "" : ", ", context);
}

// Empty for a request without an ID. The lineage stands for the key's name, which may be reused.
// The ID is not hashed, so that IDs that ascend keep their order in the index.
std::string RetryKeyOf(Store& store, const Call& call, const v1::SignRequest& request) {
  constexpr size_t kSize = 16;
  const StatusOr<HeldKey*> key = store.keys().Find(request.key(), 0);
  if (request.request_id().empty() || !key.ok()) {
    return "";
  }
  const Bytes digest = Sha256Of({AsBytes((*key)->pair().lineage()),
                                 ToBigEndian(call.caller.size(), 4), AsBytes(call.caller)});
  return AsString(digest).substr(0, kSize) + request.request_id();
}

// The entry of an earlier request with this one's ID, if there is one.
StatusOr<std::optional<v1::LedgerEntry>> FindEarlier(Store& store, const v1::LedgerEntry& entry,
                                                     const std::string& retry_key,
                                                     uint32_t version) {
  if (retry_key.empty()) {
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(std::optional<v1::LedgerEntry> earlier, store.ledger().FindRetry(retry_key));
  if (earlier && (earlier->message_sha256() != entry.message_sha256() ||
                  (!earlier->has_leaf_index() && earlier->detail() != entry.detail()) ||
                  (version != 0 && version != earlier->key_version()))) {
    return Error(
        Code::kInvalidArgument,
        "the request ID {} was used for another message, context or key version; use a new ID",
        Quoted(entry.request_id()));
  }
  return earlier;
}

StatusOr<HeldKey*> CheckedKey(Store& store, const v1::SignRequest& request) {
  RETURN_IF_ERROR(CheckRequestId(request.request_id()));
  ASSIGN_OR_RETURN(HeldKey * key, store.keys().Find(request.key(), request.key_version()));
  RETURN_IF_ERROR(FrameOf(key->public_key(), request).status());
  RETURN_IF_ERROR(store.Health());  // Out of touch, it might not know that the key is disabled.
  RETURN_IF_ERROR(key->CheckUsable());
  return key;
}

StatusOr<Unreleased> Fulfil(Store& store, const Call& call, const SignOrder& order,
                            const std::string& retry_key) {
  const v1::SignRequest& request = *order.request;
  ASSIGN_OR_RETURN(HeldKey * key, CheckedKey(store, request));

  v1::LedgerEntry entry = Act(call.caller, kSignAction, DetailOf(request));
  entry.set_request_id(request.request_id());
  entry.set_message_sha256(Sha256(order.message));
  ASSIGN_OR_RETURN(const auto earlier, FindEarlier(store, entry, retry_key, request.key_version()));
  if (earlier) {
    ASSIGN_OR_RETURN(key, store.keys().Find(request.key(), earlier->key_version()));
  }
  const bool again = earlier && earlier->has_leaf_index();
  RETURN_IF_ERROR(again ? absl::OkStatus() : store.quotas().Check(call, request.key()));
  const bool quick = key->algorithm().stateful() && key->pair().rapid_effort() == 0;
  if (quick) {
    store.ledger().BeginExpecting();
  }
  const absl::Cleanup arrive = [&] {
    if (quick) {
      store.ledger().EndExpecting();
    }
  };
  ASSIGN_OR_RETURN(const auto permit, store.scheduler().Await(request.key(), call.abandoned));
  RETURN_IF_ERROR(key->CheckUsable());
  ASSIGN_OR_RETURN(Secret seeds, key->Seeds());
  Signing signing(store, call, order, *key, std::move(seeds));
  return again ? signing.Again(*earlier) : signing.Afresh(std::move(entry), retry_key);
}

// Makes the entries durable, and only then lets the signatures go.
void Release(Store& store, std::vector<StatusOr<Unreleased>>& held,
             std::vector<StatusOr<v1::SignResponse>>& results) {
  std::vector<Ledger::Draft> drafts;
  for (StatusOr<Unreleased>& one : held) {
    if (one.ok() && one->ticket) {
      drafts.push_back(std::move(one->draft));
    }
  }
  const Status recorded =
      drafts.empty() ? absl::OkStatus() : store.ledger().Record(std::move(drafts));
  for (StatusOr<Unreleased>& one : held) {
    if (!one.ok() || !recorded.ok()) {
      results.emplace_back(one.ok() ? recorded : one.status());
      continue;
    }
    if (std::optional<Ticket>& ticket = one->ticket) {
      std::move(*ticket).Redeem();
    }
    results.emplace_back(std::move(one->response));
  }
  held.clear();
}

}  // namespace

Status CheckSignRequest(Store& store, const Call& call, const v1::SignRequest& request) {
  RETURN_IF_ERROR(CheckedKey(store, request).status());
  ASSIGN_OR_RETURN(const auto earlier, store.ledger().FindRetry(RetryKeyOf(store, call, request)));
  return earlier ? absl::OkStatus() : store.quotas().Check(call, request.key());
}

std::vector<StatusOr<v1::SignResponse>> Sign(Store& store, const Call& call,
                                             std::span<const SignOrder> orders) {
  std::vector<std::string> retry_keys;
  for (const SignOrder& order : orders) {
    // Any receipt may lock every key, so all are read before anything is signed.
    if (const Status acted = CheckReceipt(store, call, order.request->receipt()); !acted.ok()) {
      return std::vector<StatusOr<v1::SignResponse>>(orders.size(), acted);
    }
    retry_keys.push_back(RetryKeyOf(store, call, *order.request));
  }
  std::set<std::string> distinct(retry_keys.begin(), retry_keys.end());
  distinct.erase("");
  // A duplicate in another call waits, and then finds this call's entry.
  const Claims::Hold hold(store.request_ids(), std::move(distinct));

  std::vector<StatusOr<v1::SignResponse>> results;
  std::vector<StatusOr<Unreleased>> held;
  std::set<std::string_view> held_keys;
  for (size_t i = 0; i < orders.size(); ++i) {
    if (!retry_keys[i].empty() && !held_keys.insert(retry_keys[i]).second) {
      Release(store, held, results);  // So must a duplicate within this call.
    }
    held.push_back(Fulfil(store, call, orders[i], retry_keys[i]));
  }
  Release(store, held, results);
  return results;
}

StatusOr<v1::SignResponse> Sign(Store& store, const Call& call, const v1::SignRequest& request) {
  RETURN_IF_ERROR(CheckMessage(request.has_message(), request.message()));
  const SignOrder order = {&request, MessageFrom(AsBytes(request.message()))};
  return std::move(Sign(store, call, {&order, 1}).front());
}

}  // namespace leafsign
