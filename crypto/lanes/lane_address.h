// An Address for each lane, and its encodings.
#pragma once

#include "crypto/address.h"
#include "crypto/hash/lanes.h"

namespace leafsign {

template <class L>
struct LaneAddress {
  using Vector = typename L::Vector;
  Vector layer, tree_high, tree_low, role, key_pair, row, column;

  void Set(size_t lane, const Address& address) {
    layer[lane] = address.tree.layer;
    tree_high[lane] = static_cast<uint32_t>(address.tree.index >> 32);
    tree_low[lane] = static_cast<uint32_t>(address.tree.index);
    role[lane] = static_cast<uint32_t>(address.role);
    key_pair[lane] = address.key_pair;
    row[lane] = address.row;
    column[lane] = address.column;
  }

  auto Is(Role wanted) const { return role == static_cast<uint32_t>(wanted); }

  // Four big-endian bytes for each field.
  template <class... Fields>
  static auto Encode(Fields... fields) {
    typename L::template Text<4 * sizeof...(fields)> text = {};
    constexpr size_t kPerWord = sizeof(typename L::Word) / 4;
    size_t i = 0;
    ((text[i / kPerWord] |= L::template BigEndian<4>(fields)[0] << 32 * (i % kPerWord), ++i), ...);
    return text;
  }

  // ADRS of FIPS 205, section 4.2.
  auto Sphincs() const {
    return Encode(layer, L::Broadcast(0), tree_high, tree_low, role, key_pair, row, column);
  }

  // Where the SPHINCS+ secret for this address is derived.
  LaneAddress SphincsSecret() const {
    constexpr uint32_t kWotsPrf = 5;
    constexpr uint32_t kForsPrf = 6;
    LaneAddress address = *this;
    address.role = Is(Role::kChain) ? L::Broadcast(kWotsPrf) : L::Broadcast(kForsPrf);
    return address;
  }
};

}  // namespace leafsign
