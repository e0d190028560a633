#include "server/state/anchor/anchor.h"

#include "crypto/check.h"

namespace leafsign {

std::string Padded(const std::string& record) {
  std::string padded = AsString(ToBigEndian(record.size(), 2)) + record;
  LEAFSIGN_CHECK(padded.size() <= kPaddedSize);
  padded.resize(kPaddedSize);
  return padded;
}

std::string Unpadded(const std::string& padded) {
  return padded.substr(2, FromBigEndian(AsBytes(padded).first(2)));
}

}  // namespace leafsign
