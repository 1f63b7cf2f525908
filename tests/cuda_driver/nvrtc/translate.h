// Turns preprocessed CUDA into C++, keeping its line numbers.
#pragma once

#include <string>
#include <string_view>

namespace stand_in {

struct Translation {
  std::string text;
  int kernel_count = 0;
};

// Every kernel with C linkage is exported.
Translation translate(std::string_view cuda);

// The line that lets the driver find a kernel under `name`.
std::string export_kernel(const std::string& name, const std::string& expression,
                          const std::string& launch_bounds = "");

}  // namespace stand_in
