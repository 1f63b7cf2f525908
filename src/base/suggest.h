#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mxrt {

/// " Did you mean 'x'?" if one of the known names is a likely correction, or else nothing.
std::string suggest(std::string_view name, const std::vector<std::string_view>& known);

/// "a, b, c"
template <class Names>
std::string listed(const Names& names) {
  std::string text;
  for (const auto& name : names) text.append(text.empty() ? "" : ", ").append(name);
  return text;
}

}  // namespace mxrt
