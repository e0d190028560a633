// A store's files, open and locked.
#pragma once

#include "server/custody/master_key.h"
#include "server/state/options.h"
#include "server/state/witness/store_file.h"

namespace leafsign {

// Gets the store key out of its wrapping.
using Unlock =
    std::function<StatusOr<std::shared_ptr<const Keyring>>(const stored::WrappedStoreKey&)>;
Unlock UnlockWith(MasterKey& master);  // Which must outlive it.

// The journal's settings. The second is there once `init` has finished.
constexpr std::string_view kStoreKeySetting = "store key";
constexpr std::string_view kCompleteSetting = "complete";
constexpr std::string_view kSlotSetting = "slot";  // Only in a cluster.
// From `leafsignd restore` to the next start, and after it if the witness had not survived.
constexpr std::string_view kRestoredSetting = "restored";
constexpr std::string_view kUnwitnessedSetting = "unwitnessed";

class Storage {
 public:
  explicit Storage(StoreOptions options) : options_(std::move(options)) {}

  // Takes all the steps below, for a store that is complete.
  Status OpenFiles(const Unlock& unlock);

  Status ClaimDataDirectory();
  StatusOr<Directory> ClaimWitnessDirectory();
  Status OpenJournal(const Unlock& unlock, const std::string& name = Journal::kFileName);
  Status UnlockJournal(const Unlock& unlock);
  // False if the directory has no file for this store.
  StatusOr<bool> AttachWitness(Directory directory);
  Status AttachCluster();

  // Lets go of the files. Every later use of them fails.
  void Close();

  StatusOr<std::string> Setting(std::string_view name);

  // Fails while nothing can be signed.
  Status Health();

  const StoreOptions& options() const { return options_; }
  const Keyring& keyring() const { return *keyring_; }
  const Directory& data_directory() const { return data_directory_; }
  Fuse& fuse() { return fuse_; }
  // No ticket is given out while this is above zero.
  std::atomic<int>& suspensions() { return suspensions_; }
  Journal& journal() { return journal_; }
  Ledger& ledger() { return *ledger_; }
  Witness& witness() { return *witness_; }
  StoreFile& store_file() { return *store_file_; }
  Anchoring& anchoring() { return *anchoring_; }
  // The journal was restored without its witness, so keys that were disabled since may be back.
  std::atomic<bool>& unwitnessed() { return unwitnessed_; }

 private:
  Status CheckSlot();
  StatusOr<bool> LoadStoreFile();

  StoreOptions options_;
  std::shared_ptr<const Keyring> keyring_;
  Fuse fuse_;
  std::atomic<int> suspensions_ = 0;
  std::atomic<bool> unwitnessed_ = false;
  Directory data_directory_;
  Journal journal_{fuse_};
  std::unique_ptr<Ledger> ledger_;
  std::unique_ptr<Witness> witness_;
  std::unique_ptr<StoreFile> store_file_;
  std::unique_ptr<Anchoring> anchoring_;
};

}  // namespace leafsign
