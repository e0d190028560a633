#include "server/state/witness/etcd_witness.h"

#include <spdlog/spdlog.h>

namespace leafsign {
namespace {

constexpr const char* kClusterRow = "cluster";
constexpr const char* kNewsRow = "news";  // Gets a new random value with all news.
constexpr std::string_view kKeyRows = "keys/";
// In case etcd was restored without a call to it failing.
constexpr absl::Duration kLongestWithoutSurvey = absl::Minutes(1);

std::string RowLabel(const std::string& row) { return "etcd " + row; }

}  // namespace

StatusOr<std::optional<stored::Cluster>> ReadCluster(SharedTable& table) {
  ASSIGN_OR_RETURN(const std::string row, table.Get(kClusterRow));
  if (row.empty()) {
    return std::nullopt;
  }
  stored::Cluster cluster;
  if (!cluster.ParseFromString(row) || cluster.format_version() == 0) {
    return Error(Code::kDataLoss, "etcd holds something else under --etcd-prefix; choose another");
  }
  if (cluster.format_version() > kFormatVersion) {
    return NewerFormat("the cluster in etcd");
  }
  return cluster;
}

StatusOr<bool> HasKeys(SharedTable& table) {
  ASSIGN_OR_RETURN(const SharedTable::Rows keys, table.Scan(std::string(kKeyRows)));
  return !keys.empty();
}

Status WriteCluster(SharedTable& table, const Keyring& store_key,
                    const stored::WrappedStoreKey& wrapped, bool replace) {
  stored::Cluster cluster;
  cluster.set_format_version(kFormatVersion);
  cluster.set_store_id(store_key.id());
  *cluster.mutable_store_key() = wrapped;
  return table.Swap(replace ? SharedTable::Rows() : SharedTable::Rows{{kClusterRow, ""}},
                    {{kClusterRow, cluster.SerializeAsString()}});
}

Status EtcdWitness::CheckCluster() const {
  ASSIGN_OR_RETURN(const std::optional<stored::Cluster> cluster, ReadCluster(table_));
  if (!cluster) {
    return Error(Code::kFailedPrecondition,
                 "etcd holds no cluster; check --etcd and --etcd-prefix, restore etcd from a "
                 "snapshot, or run `leafsignd seed-etcd`");
  }
  if (cluster->store_id() != keyring_.id()) {
    return Error(Code::kFailedPrecondition,
                 "etcd holds another cluster than the journal's; check --etcd and --etcd-prefix");
  }
  return absl::OkStatus();
}

std::string EtcdWitness::RowOf(const std::string& name) const {
  return name.ends_with(kKeySuffix) ? fmt::format("{}{}", kKeyRows, name)
                                    : fmt::format("slots/{}", options_.slot);
}

StatusOr<WitnessReading> EtcdWitness::Unseal(const std::string& name, std::string row) const {
  WitnessReading reading = {{name}, std::nullopt};
  const StatusOr<std::string_view> record = keyring_.Unseal(RowLabel(RowOf(name)), row);
  if (record.ok()) {
    reading.record = *record;
  } else if (!absl::IsDataLoss(record.status())) {
    return record.status();
  } else if (!row.empty()) {
    spdlog::warn("the row {} in etcd is damaged, and counts as missing", Quoted(RowOf(name)));
  }
  // A key whose row is missing is not lost, since the journals put it back.
  if (reading.record || name.ends_with(kKeySuffix)) {
    reading.entry.row = std::move(row);
  }
  return reading;
}

StatusOr<WitnessReading> EtcdWitness::Read(const std::string& name) {
  ASSIGN_OR_RETURN(std::string row, table_.Get(RowOf(name)));
  return Unseal(name, std::move(row));
}

// This compares values, since a restored etcd gives out its revision numbers again.
Status EtcdWitness::Write(WitnessEntry& entry, std::string_view record, rules::News news) {
  const std::string name = RowOf(entry.name);
  SharedTable::Rows expected;
  SharedTable::Rows changes = {{name, keyring_.Seal(RowLabel(name), record)}};
  if (entry.name.ends_with(kKeySuffix)) {
    expected[name] = entry.row.value_or("");
  }
  if (news != rules::News::kNone) {
    changes[kNewsRow] = Hex(RandomString(16));
  }
  if (news == rules::News::kAct) {
    const Lock lock(mutex_);
    expected[kNewsRow] = news_;
  }
  const absl::Time start = options_.uptime();
  const Status written = Swap(expected, changes);
  const Lock lock(mutex_);
  if (written.ok()) {
    entry.row = changes[name];
  }
  if (written.ok() && news == rules::News::kAct) {
    news_ = changes[kNewsRow];
    current_at_ = start;
  }
  return written;
}

Status EtcdWitness::Announce(const SharedTable::Rows& expected, SharedTable::Rows changes) {
  changes[kNewsRow] = Hex(RandomString(16));
  return Swap(expected, changes);
}

Status EtcdWitness::Swap(const SharedTable::Rows& expected, const SharedTable::Rows& changes) {
  Status written = table_.Swap(expected, changes);
  const Lock lock(mutex_);
  last_write_ = absl::IsAborted(written) ? absl::OkStatus() : written;
  return written;
}

Status EtcdWitness::TryToWrite() {
  Swap({{kNewsRow, "never"}}, {{kNewsRow, "never"}}).IgnoreError();
  return CheckLastWrite();
}

Status EtcdWitness::CheckLastWrite() const {
  const Lock lock(mutex_);
  return last_write_;
}

Status EtcdWitness::Look(const Learn& learn) {
  const absl::Time start = options_.uptime();
  ASSIGN_OR_RETURN(std::string news, table_.Get(kNewsRow));
  Lock lock(mutex_);
  const bool outage = !failure_.ok() || options_.uptime() - current_at_ >= kLease;
  outages_ += outage ? 1 : 0;
  if (news != news_ || outage || start - surveyed_at_ > kLongestWithoutSurvey) {
    lock.unlock();
    RETURN_IF_ERROR(CheckCluster());
    ASSIGN_OR_RETURN(SharedTable::Rows rows, table_.Scan(std::string(kKeyRows)));
    Readings keys;
    for (auto& [row_name, row] : rows) {
      const std::string name = row_name.substr(kKeyRows.size());
      ASSIGN_OR_RETURN(keys[name], Unseal(name, std::move(row)));
    }
    RETURN_IF_ERROR(learn(std::move(keys)));
    lock.lock();
    news_ = std::move(news);
    surveyed_at_ = start;
  }
  current_at_ = start;
  return absl::OkStatus();
}

Status EtcdWitness::Survey(const Learn& learn) {
  Status status = Look(learn);
  const Lock lock(mutex_);
  failure_ = status;
  return status;
}

Status EtcdWitness::CheckInTouch() const {
  const Lock lock(mutex_);
  if (options_.uptime() - current_at_ < kLease) {
    return absl::OkStatus();
  }
  return Error(Code::kUnavailable, "this replica is out of touch with etcd ({}); use another",
               failure_.ok() ? "it is slow to answer" : MessageOf(failure_));
}

}  // namespace leafsign
