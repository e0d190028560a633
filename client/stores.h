// Acts on a key, for a client whose servers may be replicas of one store, or separate stores such
// as a primary and its standby.
#pragma once

#include "client/connection.h"

namespace leafsign {

class Stores {
 public:
  using Act = std::function<Status(Server&)>;

  // Asks the servers, if there are several, which store each belongs to.
  explicit Stores(const Connection& connection);

  Status ActAtFirst(Repeat repeat, const Act& act) const;
  // The other two fail with kStoresLeftOut if the key has been changed in some stores, and not in
  // all that may have it. `done` is a word such as "disabled".
  Status ActAtEach(const std::string& key, std::string_view done, const Act& act) const;
  // For an act that cannot be undone, or would come out differently in each store. `advice` says
  // how to bring the others into line.
  Status ActAtFirstAlone(const std::string& key, std::string_view done, std::string_view advice,
                         const Act& act) const;

 private:
  struct Store {
    std::string id;                // Empty if its server did not say.
    std::vector<Server*> servers;  // Those that can write come first.
    size_t unseen_replicas = 0;
  };

  void Add(Server& server, const StatusOr<v1::GetStatusResponse>& status);
  bool TakeForReplica(const Server& silent);

  const Connection& connection_;
  std::vector<Store> stores_;  // In the order of their first servers.
};

}  // namespace leafsign
