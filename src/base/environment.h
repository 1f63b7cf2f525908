#pragma once

#include <string_view>

namespace mxrt {

/// Empty if the variable is not set.
std::string_view environment_text(const char* name);
/// 0 and false, in any case, are off. Anything else is on, and nothing is `usual`.
bool environment_flag(const char* name, bool usual);

}  // namespace mxrt
