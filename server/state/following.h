// Keeps a replica's keys in step with etcd.
#pragma once

#include "server/state/store.h"

namespace leafsign {

// Takes in what the other replicas have done, and puts back what etcd has lost. Needs the store's
// turn.
Status FollowCluster(Store& store, SharedWitness& witness);

}  // namespace leafsign
