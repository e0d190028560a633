// Byte strings, and the conversions that the standards share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace leafsign {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;
using Parts = std::initializer_list<ByteView>;

ByteView AsBytes(std::string_view text);
std::string AsString(ByteView bytes);
std::string Hex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view digits);
Bytes Copy(ByteView bytes);
Bytes Concatenate(Parts parts);
void Append(Bytes& bytes, ByteView more);

// Removes the first `size` bytes from `bytes` and returns them. Aborts if there are fewer.
ByteView TakeFront(ByteView& bytes, size_t size);

// toByte and toInt of FIPS 205, algorithms 3 and 2.
Bytes ToBigEndian(uint64_t value, size_t size);
uint64_t FromBigEndian(ByteView bytes);

// The first `count` groups of `bits` bits: base_2b of FIPS 205, algorithm 4.
std::vector<uint32_t> SplitBits(ByteView bytes, uint32_t bits, size_t count);

constexpr size_t BytesForBits(size_t bits) { return (bits + 7) / 8; }

constexpr uint64_t LowBits(uint64_t value, uint32_t bits) {
  return bits < 64 ? value & ((uint64_t{1} << bits) - 1) : value;
}

}  // namespace leafsign
