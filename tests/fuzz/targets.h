#pragma once

#include <map>
#include <string>
#include <string_view>

namespace mxrt::fuzz {

/// Gives bytes to one parser. It throws Error for those that the parser refuses, and anything else
/// that it throws is a fault.
using Target = void (*)(std::string_view bytes);

/// By the name of their folder in corpus/.
const std::map<std::string, Target>& targets();

}  // namespace mxrt::fuzz
