#include "server/state/loading.h"

#include <spdlog/spdlog.h>

#include "api/ledger_chain.h"
#include "crypto/check.h"
#include "server/state/cluster_rules.h"
#include "server/state/file_witness.h"

namespace leafsign {
namespace {

// What the journal holds of one key. A damaged row has no record.
struct Row {
  std::optional<KeyRecord> record;
  bool damaged = false;
  uint64_t signatures = 0;
};

// By the name of the key's witness file.
StatusOr<std::map<std::string, Row>> ReadRows(Storage& storage) {
  std::map<std::string, Row> rows;
  const auto read = [&](const Database::Row& columns) {
    auto record =
        storage.keyring().UnsealAs<KeyRecord>(JournalLabelOf(columns.Blob(0)), columns.Blob(1));
    Row& row = rows[WitnessNameOf(columns.Blob(0))];
    row.damaged = absl::IsDataLoss(record.status());
    row.signatures = columns.Integer(2);
    if (record.ok()) {
      row.record = *std::move(record);
      return absl::OkStatus();
    }
    return row.damaged ? absl::OkStatus() : record.status();
  };
  RETURN_IF_ERROR(storage.journal().Read([&](Database& database) {
    return database.Run("SELECT id, sealed, signatures FROM keys LEFT JOIN counts ON id = key_id",
                        {}, read);
  }));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, storage.witness().List());
  for (const std::string& name : names) {
    if (name.ends_with(kKeySuffix)) {
      rows.try_emplace(name);
    }
  }
  return rows;
}

// Returns null for a file that tells of no key.
StatusOr<std::unique_ptr<HeldKey>> LoadKey(Storage& storage, const std::string& name,
                                           const Row& row) {
  ASSIGN_OR_RETURN(const Testimony testimony, storage.witness().Read(name));
  std::optional<KeyRecord> witnessed;
  if (testimony.record) {
    LEAFSIGN_CHECK(witnessed.emplace().ParseFromString(*testimony.record));
  }
  if (!row.record && !witnessed) {
    if (row.damaged) {
      return DamagedJournal("a key's row cannot be read");
    }
    spdlog::warn("the witness file {} {}, and the journal has no such key; restore a newer backup",
                 Quoted(name), testimony.slot.fault);
    return nullptr;
  }

  HeldKey::Found found = {
      row.record ? *row.record : *witnessed, testimony.slot, {}, row.signatures};
  const bool trusted = witnessed && (testimony.slot.authentic() || witnessed->shares().empty());
  if (trusted) {
    found.record = Reconcile(found.record, *witnessed);
  } else {
    found.stale = witnessed;
  }
  // A stale file cannot vouch for a key, but its word against one is safe to take.
  if (witnessed && !trusted) {
    HeedRefusals(found.record, *witnessed);
  }
  if (testimony.slot.authentic() && !SameRecord(found.record, *witnessed)) {
    RETURN_IF_ERROR(
        storage.witness().Write(found.slot, found.record.SerializeAsString(), News::kNone));
  }
  const KeyRecord record = found.record;
  ASSIGN_OR_RETURN(PublicKey public_key, CheckRecord(record));
  auto key = std::make_unique<HeldKey>(storage, std::move(public_key), std::move(found));

  if (trusted && !(row.record && SameRecord(record, *row.record))) {
    const std::string news = "the journal was behind the witness, and has been brought up to date";
    spdlog::warn("{}: {}", key->Title(), news);
    RETURN_IF_ERROR(storage.ledger().Record(
        {key->About(Act("", kGapAction, news)), "",
         [&](Database& database) { return PutKeyRecord(database, storage.keyring(), record); }}));
  }
  return key;
}

// A restored or copied journal may be out of date, so it does not vouch for marks against etcd.
Status DoubtIfCopied(Storage& storage, std::map<std::string, Row>& rows) {
  constexpr std::string_view kStampSetting = "stamp";
  ASSIGN_OR_RETURN(const stored::FileStamp stamp,
                   StampOf(storage.data_directory().file(), Journal::kFileName));
  const StatusOr<std::string> former = storage.Setting(kStampSetting);
  RETURN_IF_ERROR(UnlessMissing(former.status()));
  if (former.value_or("") == stamp.SerializeAsString()) {
    return absl::OkStatus();
  }
  return storage.journal().Write([&](Database& database) -> Status {
    for (auto& [name, row] : rows) {
      if (row.record) {
        DoubtOwnShares(*row.record);
        RETURN_IF_ERROR(PutKeyRecord(database, storage.keyring(), *row.record));
      }
    }
    return PutSetting(database, kStampSetting, stamp.SerializeAsString());
  });
}

// Null for a damaged row, which etcd will replace.
StatusOr<std::unique_ptr<HeldKey>> LoadReplicaKey(Storage& storage, const std::string& name,
                                                  const Row& row) {
  if (!row.record) {
    spdlog::warn("the journal's row for {} is damaged", Quoted(name));
    return nullptr;
  }
  ASSIGN_OR_RETURN(PublicKey public_key, CheckRecord(*row.record));
  return std::make_unique<HeldKey>(storage, std::move(public_key),
                                   HeldKey::Found{*row.record, {name}, {}, row.signatures});
}

}  // namespace

Status LoadKeys(Storage& storage, KeyTable& table) {
  ASSIGN_OR_RETURN(auto rows, ReadRows(storage));
  const bool replica = storage.cluster() != nullptr;
  RETURN_IF_ERROR(replica ? DoubtIfCopied(storage, rows) : absl::OkStatus());
  while (!rows.empty()) {
    const auto row = rows.extract(rows.begin());
    ASSIGN_OR_RETURN(std::unique_ptr<HeldKey> key,
                     (replica ? LoadReplicaKey : LoadKey)(storage, row.key(), row.mapped()));
    if (key) {
      table.Add(std::move(key));
    }
  }
  table.AssignNames();
  return absl::OkStatus();
}

}  // namespace leafsign
