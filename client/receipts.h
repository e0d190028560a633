// A client sends back the newest receipt that it has for a key. That is how a store notices that it
// has been rolled back together with its witness.
#pragma once

#include <map>
#include <mutex>

#include "common/status.h"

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
  std::vector<std::string> PathsOf(const std::string& key) const;
  Status Write(const std::string& key, const std::string& receipt) const;

  std::string directory_;
  std::string server_tag_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace leafsign
