#pragma once

#include <string>

namespace mxrt {

/// A library that we use.
struct Component {
  std::string name;
  /// Both are empty if it was not found.
  std::string version{};
  std::string path{};
};

}  // namespace mxrt
