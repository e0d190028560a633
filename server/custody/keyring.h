// One root key, and what is derived from it: seals on records, and wrappings for secrets.
#pragma once

#include "common/status.h"
#include "server/custody/secret.h"
#include "server/records.pb.h"

namespace leafsign {

// Of every record that is written. A lower one is read as it is, and a higher one is refused.
constexpr uint8_t kFormatVersion = 2;

Status NewerFormat(std::string_view what);

class Keyring {
 public:
  static constexpr size_t kKeySize = 32;

  explicit Keyring(Secret root);

  const Secret& root() const { return root_; }
  // Public, and the same in every copy of a store.
  const std::string& id() const { return id_; }

  Secret Derive(std::string_view purpose, std::string_view salt = "") const;

  // The format version, the payload, and a MAC that binds both to `label`.
  std::string Seal(std::string_view label, std::string_view payload) const;
  // A view of the payload. kDataLoss unless this keyring sealed it, under this label.
  StatusOr<std::string_view> Unseal(std::string_view label, std::string_view sealed) const;

  template <class Record>
  StatusOr<Record> UnsealAs(std::string_view label, std::string_view sealed) const {
    ASSIGN_OR_RETURN(const std::string_view payload, Unseal(label, sealed));
    Record record;
    if (!record.ParseFromArray(payload.data(), static_cast<int>(payload.size()))) {
      return Error(Code::kDataLoss, "a sealed record is malformed");
    }
    return record;
  }

  std::string Wrap(std::string_view associated_data, const Secret& secret) const;
  StatusOr<Secret> Unwrap(std::string_view associated_data, std::string_view wrapped) const;

  // The wrapping is bound to the pair's name, version, algorithm and public key.
  void WrapSeeds(const Secret& seeds, stored::KeyPair& pair) const;
  StatusOr<Secret> UnwrapSeeds(const stored::KeyPair& pair) const;

 private:
  std::string Mac(std::string_view label, std::string_view bytes) const;

  Secret root_;
  Secret mac_key_;
  Secret wrapping_key_;
  std::string id_;
};

}  // namespace leafsign
