// What the bytes of a signature or a raw key say about where they come from.
#pragma once

#include <optional>

#include "crypto/algorithm.h"

namespace leafsign {

struct Identification {
  // Whose keys could go with the bytes. LMS and HSS name their set; the others show only a length.
  std::vector<const Algorithm*> sets;
  // Those sets' names, except that an LMS or HSS signature has one, which gives every level.
  std::vector<std::string> names;
  std::optional<uint64_t> leaf;
};

// Given an object identifier, only its sets count.
Identification IdentifySignature(ByteView signature, std::string_view oid = "");
Identification IdentifyRawKey(ByteView raw);

}  // namespace leafsign
