#include "client/newest_versions.h"

#include "api/reasons.h"

namespace leafsign {
namespace {

std::string FileTagOf(const Server& server) {
  return StateFiles::TagOf(server.endpoint().Canonical()) + ".newest";
}

bool OfOneCluster(const v1::GetKeyResponse& a, const v1::GetKeyResponse& b) {
  return a.has_cluster() && a.cluster().id() == b.cluster().id();
}

// A version that is known only from a signature has no public key.
bool AreOtherPairs(const v1::Key& a, const v1::Key& b) {
  return !a.public_key().empty() && !b.public_key().empty() && a.public_key() != b.public_key();
}

}  // namespace

NewestVersions::Seen& NewestVersions::SeenAt(const Server& server, const std::string& key) {
  const auto [entry, is_new] = seen_.try_emplace({&server, key});
  if (is_new &&
      !entry->second.answer.ParseFromString(files_.Read(key, FileTagOf(server)).value_or(""))) {
    entry->second.answer.Clear();
  }
  return entry->second;
}

NewestVersions::Seen NewestVersions::Recall(const Server& server, const std::string& key) {
  const std::lock_guard lock(mutex_);
  return SeenAt(server, key);
}

void NewestVersions::Remember(const Server& server, const std::string& key,
                              const v1::GetKeyResponse& answer) {
  v1::GetKeyResponse kept;
  kept.mutable_key()->set_version(answer.key().version());
  kept.mutable_key()->set_public_key(answer.key().public_key());
  if (answer.has_cluster()) {
    *kept.mutable_cluster() = answer.cluster();
  }
  const std::lock_guard lock(mutex_);
  Seen& seen = SeenAt(server, key);
  // A first version at a lone server, the usual case, outranks nothing and is not worth a file.
  const uint32_t least = connection_.servers().size() > 1 ? 1 : 2;
  if ((seen.answer.key().version() > 0 || kept.key().version() >= least) &&
      seen.answer.SerializeAsString() != kept.SerializeAsString()) {
    // Without the file, the next run gets the warning of AskFirstOnce.
    files_.Write(key, FileTagOf(server), kept.SerializeAsString()).IgnoreError();
  }
  seen = {std::move(kept), /*asked=*/true};
}

StatusOr<v1::GetKeyResponse> NewestVersions::Ask(Server& server, const std::string& key,
                                                 Patience patience) {
  StatusOr<v1::GetKeyResponse> answer =
      server.Unary(&KeyStub::GetKey, Named<v1::GetKeyRequest>(key), patience);
  if (answer.ok() || absl::IsNotFound(answer.status())) {
    Remember(server, key, answer.ok() ? *answer : v1::GetKeyResponse::default_instance());
  }
  return answer;
}

void NewestVersions::NoteSignature(const Server& server, const std::string& key, uint32_t version) {
  if (connection_.servers().size() == 1) {
    return;
  }
  // The version of a retry's signature may be an older one.
  if (v1::GetKeyResponse answer = Recall(server, key).answer; version > answer.key().version()) {
    answer.mutable_key()->set_version(version);
    answer.mutable_key()->clear_public_key();
    Remember(server, key, answer);
  }
}

Server* NewestVersions::FindAhead(const Server& server, const std::string& key) {
  const std::lock_guard lock(mutex_);
  const v1::GetKeyResponse& ours = SeenAt(server, key).answer;
  bool earlier = true;
  for (Server* other : connection_.servers()) {
    earlier = earlier && other != &server;
    const v1::GetKeyResponse& theirs = SeenAt(*other, key).answer;
    const bool ahead = theirs.key().version() == ours.key().version()
                           ? earlier && AreOtherPairs(theirs.key(), ours.key())
                           : theirs.key().version() > ours.key().version();
    // A server that lacks the key says so itself.
    if (ahead && ours.key().version() > 0 && !OfOneCluster(ours, theirs)) {
      return other;
    }
  }
  return nullptr;
}

// A client may start at a later server, if the first is down or slow.
void NewestVersions::AskFirstOnce(const Server& server, const std::string& key) {
  Server& first = *connection_.servers().front();
  const v1::GetKeyResponse ours = Recall(server, key).answer;
  if (ours.key().version() == 0 || ours.cluster().slots() > 1 || Recall(first, key).asked ||
      !IsUnanswered(Ask(first, key, Patience::kBrief).status())) {
    return;
  }
  std::unique_lock lock(mutex_);
  Seen& seen = SeenAt(first, key);
  if (!std::exchange(seen.asked, true) && seen.answer.key().version() == 0) {
    lock.unlock();
    connection_.options().warn(fmt::format(
        "using version {} of key {} at {}, since {} does not answer; that may have a newer one",
        ours.key().version(), Quoted(key), server.Name(), first.Name()));
  }
}

Status NewestVersions::Check(Server& server, const std::string& key) {
  if (connection_.servers().size() == 1) {
    return absl::OkStatus();
  }
  // Other refusals are left to the call itself, which may bring a receipt.
  const auto ask_server = [&] {
    const Status asked = Ask(server, key, Patience::kUsual).status();
    return IsUnanswered(asked) || ReasonOf(asked) == kQueueFull ? asked : absl::OkStatus();
  };
  const Seen seen = Recall(server, key);
  RETURN_IF_ERROR(seen.asked && seen.answer.key().version() > 0 ? absl::OkStatus() : ask_server());
  AskFirstOnce(server, key);
  Server* ahead = FindAhead(server, key);
  if (ahead != nullptr) {  // Either may have changed since it was asked.
    Ask(*ahead, key, Patience::kBrief).IgnoreError();
    RETURN_IF_ERROR(ask_server());
    ahead = FindAhead(server, key);
  }
  if (ahead == nullptr) {
    return absl::OkStatus();
  }
  return WithReason(
      Error(Code::kFailedPrecondition,
            "{0} lacks version {1} of key {2} as {3} has it; transfer shares of that, "
            "or accept its own with --key-version {4}",
            server.Name(), Recall(*ahead, key).answer.key().version(), Quoted(key), ahead->Name(),
            Recall(server, key).answer.key().version()),
      kKeyOutdated);
}

}  // namespace leafsign
