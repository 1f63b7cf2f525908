#include "base/error.h"

#include <array>
#include <charconv>

namespace mxrt {

std::string to_text(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

}  // namespace mxrt
