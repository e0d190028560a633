// What a store tells about itself and its keys.
#pragma once

#include "leafsign/v1/key_service.pb.h"
#include "server/operations/store.h"

namespace leafsign {

StatusOr<v1::Key> DescribeKey(Store& store, const std::string& name);
// These two leave out the keys that the caller may not see.
StatusOr<v1::ListKeysResponse> ListKeys(Store& store, const Call& call,
                                        const v1::ListKeysRequest& request);
std::optional<v1::Cluster> DescribeCluster(Store& store);
v1::GetStatusResponse DescribeStore(Store& store, const Call& call);

}  // namespace leafsign
