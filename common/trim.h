// Text as people save it.
#pragma once

#include <string_view>

namespace leafsign {

// Without the byte order mark that some editors write, and without blanks at either end. It may be
// a secret, so this uses no table, and takes the same course for every printable character.
inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  text.remove_prefix(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

}  // namespace leafsign
