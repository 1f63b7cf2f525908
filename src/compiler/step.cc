#include "compiler/step.h"

namespace mxrt::compiler {

bool Step::may_overwrite(size_t output, int buffer) const {
  const auto* loop = std::get_if<Loop>(&work);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].buffer != buffer) continue;
    const bool in_step = loop != nullptr ? !loop->results[output].reducer : i == updated_input;
    if (!in_step || !same_positions(inputs[i], outputs[output])) return false;
  }
  return true;
}

}  // namespace mxrt::compiler
