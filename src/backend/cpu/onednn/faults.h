#pragma once

#include <string_view>

#include "compiler/schedule/step.h"

namespace mxrt::cpu {

/// Whether the implementation of that name, in oneDNN 3.2, gets this convolution or gradient wrong.
bool is_faulty(std::string_view implementation, const compiler::Step& step);

}  // namespace mxrt::cpu
