#include "server/operations/signing.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/strip.h>

#include <ranges>

#include "api/ledger_chain.h"
#include "api/limits.h"
#include "server/operations/key_status.h"
#include "server/operations/signature_maker.h"
#include "server/state/allocator/receipts.h"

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

StatusOr<Unreleased> SignAfresh(Store& store, const Call& call, const v1::SignRequest& request,
                                HeldKey& key, SignatureMaker& maker, Ledger::Draft draft,
                                Demand demand) {
  // Any long work on trees comes before the ticket, so that a caller who gives up costs no leaf.
  if (const std::optional<uint64_t> likely_leaf = key.UnusedLeaf()) {
    RETURN_IF_ERROR(maker.ProofOf(*likely_leaf).status());
  }
  if (call.abandoned()) {
    return Error(Code::kCancelled, "the call was cancelled before it was signed");
  }
  ASSIGN_OR_RETURN(const Journal::Access charge, store.quotas().Charge(call, request.key()));
  absl::Cleanup refund = [&] { store.quotas().Refund(call, request.key()); };
  StatusOr<Ticket> taken = key.TakeTicket(std::move(demand));
  RETURN_IF_ERROR(Explained(key, taken.status()));
  Ticket& ticket = *taken;
  std::move(refund).Cancel();

  const StatusOr<std::string> counter = maker.FindCounter(ticket.leaf());
  if (!counter.ok()) {
    RETURN_IF_ERROR(store.journal().Write(charge));  // A burned leaf counts against the quota too.
    return counter.status();
  }
  ASSIGN_OR_RETURN(v1::SignResponse response, maker.Sign(request, ticket.leaf(), *counter));
  if (key.algorithm().stateful()) {
    store.builder().NoteUse(key, ticket.leaf());
    response.set_remaining(ticket.remaining());
    response.set_receipt(MakeReceipt(store, key, ticket.leaf()));
    response.set_receipt_series(ReceiptSeriesOf(store));
    draft.entry.set_leaf_index(ticket.leaf());
    draft.entry.set_detail(counter->empty() ? "" : kCounterDetail + Hex(*counter));
  }
  draft.entry.set_signature_sha256(Sha256(MessageFrom(AsBytes(response.signature()))));
  draft.also = [&key, charge](Database& database) -> Status {
    RETURN_IF_ERROR(charge(database));
    return database.Run(
        "INSERT INTO counts VALUES (?, 1) ON CONFLICT DO UPDATE SET signatures = signatures + 1",
        {key.pair().id()});
  };
  return Unreleased{std::move(response), std::move(ticket), std::move(draft)};
}

// The only use of a leaf without a ticket. It releases nothing but the bytes that were released
// before.
StatusOr<Unreleased> SignAgain(const v1::SignRequest& request, const HeldKey& key,
                               SignatureMaker& maker, const v1::LedgerEntry& earlier) {
  const std::string counter =
      FromHex(std::string(absl::StripPrefix(earlier.detail(), kCounterDetail))).value_or("");
  ASSIGN_OR_RETURN(v1::SignResponse response, maker.Sign(request, earlier.leaf_index(), counter));
  if (Sha256(MessageFrom(AsBytes(response.signature()))) != earlier.signature_sha256()) {
    return maker.Fault("differs from the one in the ledger");
  }
  response.set_remaining(Describe(key).remaining());
  return Unreleased{std::move(response)};
}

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

// CheckedKey refuses a request that has too many, so that only its own item of a batch fails.
Status CheckReceipts(Store& store, const Call& call, const v1::SignRequest& request) {
  RETURN_IF_ERROR(CheckReceipt(store, call.caller, request.receipt()));
  for (const std::string& receipt :
       request.other_receipts() | std::views::take(kMostOtherReceipts)) {
    RETURN_IF_ERROR(CheckReceipt(store, call.caller, receipt));
  }
  return absl::OkStatus();
}

StatusOr<HeldKey*> CheckedKey(Store& store, const v1::SignRequest& request) {
  RETURN_IF_ERROR(CheckRequestId(request.request_id()));
  if (std::cmp_greater(request.other_receipts_size(), kMostOtherReceipts)) {
    return Error(Code::kInvalidArgument, "a request takes at most {} other receipts",
                 kMostOtherReceipts);
  }
  ASSIGN_OR_RETURN(HeldKey * key, store.keys().Find(request.key(), request.key_version()));
  RETURN_IF_ERROR(FrameOf(key->public_key(), request).status());
  RETURN_IF_ERROR(store.Health());  // Out of touch, it might not know that the key is disabled.
  RETURN_IF_ERROR(CheckUsable(*key));
  return key;
}

StatusOr<Unreleased> Fulfil(Store& store, const Call& call, const SignOrder& order,
                            const std::string& retry_key) {
  const v1::SignRequest& request = *order.request;
  ASSIGN_OR_RETURN(HeldKey * key, CheckedKey(store, request));

  v1::LedgerEntry entry = Act(call.caller, kSignAction, DetailOf(request));
  entry.set_request_id(request.request_id());
  entry.set_message_sha256(order.message_sha256 ? *order.message_sha256 : Sha256(order.message));
  ASSIGN_OR_RETURN(const auto earlier, FindEarlier(store, entry, retry_key, request.key_version()));
  if (earlier) {
    ASSIGN_OR_RETURN(key, store.keys().Find(request.key(), earlier->key_version()));
  }
  const bool again = earlier && earlier->has_leaf_index();
  RETURN_IF_ERROR(again ? absl::OkStatus() : store.quotas().Check(call, request.key()));
  Demand demand = again ? nullptr : key->AddDemand();
  std::optional<Ledger::Expectation> expected;
  if (key->algorithm().stateful() && key->pair().rapid_effort() == 0) {
    expected.emplace(store.ledger());
  }
  ASSIGN_OR_RETURN(const auto permit, store.scheduler().Await(request.key(), call.abandoned));
  RETURN_IF_ERROR(CheckUsable(*key));
  ASSIGN_OR_RETURN(Secret seeds, key->Seeds());
  SignatureMaker maker(store, call, *key, std::move(seeds), order.message, order.randomizer);
  return again ? SignAgain(request, *key, maker, *earlier)
               : SignAfresh(store, call, request, *key, maker,
                            {key->About(std::move(entry)), retry_key}, std::move(demand));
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
  RETURN_IF_ERROR(CheckReceipts(store, call, request));
  RETURN_IF_ERROR(CheckedKey(store, request).status());
  ASSIGN_OR_RETURN(const auto earlier, store.ledger().FindRetry(RetryKeyOf(store, call, request)));
  return earlier ? absl::OkStatus() : store.quotas().Check(call, request.key());
}

std::vector<StatusOr<v1::SignResponse>> Sign(Store& store, const Call& call,
                                             std::span<const SignOrder> orders) {
  std::vector<std::string> retry_keys;
  for (const SignOrder& order : orders) {
    // Any receipt may lock every key, so all are read before anything is signed.
    if (const Status acted = CheckReceipts(store, call, *order.request); !acted.ok()) {
      return std::vector<StatusOr<v1::SignResponse>>(orders.size(), acted);
    }
    retry_keys.push_back(RetryKeyOf(store, call, *order.request));
  }
  std::set<std::string> distinct(retry_keys.begin(), retry_keys.end());
  distinct.erase("");
  // A duplicate in another call waits, and then finds this call's entry.
  const Claims<std::string>::Hold hold(store.request_ids(), std::move(distinct));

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
