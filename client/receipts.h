// A client sends back the newest receipt that it has for a key. That is how a store notices that it
// has been rolled back together with its witness.
#pragma once

#include <array>
#include <map>
#include <mutex>

#include "client/state_files.h"

namespace leafsign {

// Keeps receipts in memory, and in files if it is given a directory. Safe to call from several
// threads.
class Receipts {
 public:
  // `server` tells apart the receipts of stores that have keys of the same name.
  Receipts(std::string directory, std::string_view server);

  std::string Newest(const std::string& key);
  void Keep(const std::string& key, const std::string& receipt);

  // Writes the receipts that have changed.
  Status Save();

 private:
  struct Entry {
    std::string receipt;
    bool saved = true;
  };

  StateFiles files_;
  std::array<std::string, 2> tags_;  // The second serves a store that changes its address.
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace leafsign
