// The stand-ins' "PTX" is a first line, and then the shared object in hexadecimal.
#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace stand_in {

constexpr std::string_view kPtxHeading = "// Host code for the stand-in driver\n";

inline std::string to_ptx(std::string_view object) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(kPtxHeading);
  for (const unsigned char byte : object) text += {kDigits[byte / 16], kDigits[byte % 16]};
  return text;
}

inline std::string from_ptx(std::string_view text) {
  std::string object;
  for (size_t i = kPtxHeading.size(); i + 1 < text.size(); i += 2) {
    unsigned char byte = 0;
    std::from_chars(&text[i], &text[i] + 2, byte, 16);
    object += static_cast<char>(byte);
  }
  return object;
}

}  // namespace stand_in
