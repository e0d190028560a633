#include "crypto/bytes.h"

#include <absl/strings/escaping.h>

#include <charconv>

#include "crypto/check.h"

namespace leafsign {

ByteView AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

std::string AsString(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string Hex(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

// Abseil's own differs between Debian 12 and 13.
std::optional<std::string> FromHex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    uint8_t byte = 0;
    if (std::from_chars(&digits[0], &digits[1] + 1, byte, 16).ptr != &digits[1] + 1) {
      break;
    }
    bytes.push_back(static_cast<char>(byte));
  }
  return digits.empty() ? std::optional(bytes) : std::nullopt;
}

Bytes Copy(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

Bytes Concatenate(Parts parts) {
  size_t size = 0;
  for (const ByteView part : parts) {
    size += part.size();
  }
  Bytes whole;
  whole.reserve(size);
  for (const ByteView part : parts) {
    Append(whole, part);
  }
  return whole;
}

void Append(Bytes& bytes, ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

ByteView TakeFront(ByteView& bytes, size_t size) {
  LEAFSIGN_CHECK(size <= bytes.size());
  const ByteView front = bytes.first(size);
  bytes = bytes.subspan(size);
  return front;
}

Bytes ToBigEndian(uint64_t value, size_t size) {
  Bytes bytes(size);
  for (size_t i = size; i-- > 0; value >>= 8) {
    bytes[i] = static_cast<uint8_t>(value);
  }
  return bytes;
}

uint64_t FromBigEndian(ByteView bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) {
    value = value << 8 | byte;
  }
  return value;
}

std::vector<uint32_t> SplitBits(ByteView bytes, uint32_t bits, size_t count) {
  std::vector<uint32_t> groups(count);
  uint64_t pending = 0;
  uint32_t pending_bits = 0;
  for (uint32_t& group : groups) {
    for (; pending_bits < bits; pending_bits += 8) {
      pending = pending << 8 | TakeFront(bytes, 1)[0];
    }
    pending_bits -= bits;
    group = static_cast<uint32_t>(LowBits(pending >> pending_bits, bits));
  }
  return groups;
}

}  // namespace leafsign
