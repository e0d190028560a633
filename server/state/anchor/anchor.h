// A place for one small record that a snapshot of the store's disks does not hold.
#pragma once

#include <absl/time/time.h>

#include <memory>

#include "server/custody/keyring.h"

namespace leafsign {

// For one store, and safe to call from several threads. An anchor that is out of reach fails with
// kUnavailable.
class Anchor {
 public:
  static constexpr absl::Duration kUsualReservationLife = absl::Seconds(1);

  virtual ~Anchor() = default;

  // Empty if there is no record. kFailedPrecondition if another daemon has the anchor to itself.
  virtual StatusOr<std::string> Read(const Keyring& store_key) = 0;
  // Replaces the record if it is `expected`, and otherwise fails with kAborted. After any other
  // failure it may have been replaced, or may yet be.
  virtual Status Swap(const Keyring& store_key, const std::string& expected,
                      const std::string& record) = 0;

  virtual std::string WhyEmpty() const = 0;  // For the operator.
  // For how long a reservation should last: the dearer a swap is, the longer.
  virtual absl::Duration reservation_life() const { return kUsualReservationLife; }
  // The machine's memory may have been restored. This may be called at any time.
  virtual void DistrustMemory() {}
};

// A record as a fixed number of bytes, which one write replaces whole.
constexpr uint16_t kPaddedSize = 384;
std::string Padded(const std::string& record);
std::string Unpadded(const std::string& padded);

// A file in `directory`, which vouches until the machine reboots.
StatusOr<std::shared_ptr<Anchor>> OpenMemoryAnchor(const std::string& directory);
// An NV index. `tcti` says how to reach the TPM, such as "device:/dev/tpmrm0".
std::shared_ptr<Anchor> MakeTpmAnchor(const std::string& tcti);

struct KubernetesOptions {
  std::string server;  // https://HOST:PORT
  // Holds ca.crt, namespace and token.
  std::string account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
  std::string object = "leafsign-anchor";
};
StatusOr<std::shared_ptr<Anchor>> OpenKubernetesAnchor(const KubernetesOptions& options);

}  // namespace leafsign
