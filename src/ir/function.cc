#include "ir/function.h"

#include "ir/graph.h"

namespace mxrt::ir {

Value Call::scalar(Scalar scalar, DType dtype) const {
  if (scalar.slot < 0) return constant(*graph_, scalar.number, dtype);
  return graph_->add(Argument{scalar.slot}, {}, {{}, dtype});
}

void Call::update(size_t input, Value value) {
  const Value old = inputs_.at(input);
  require(value.type() == old.type(), "an array of ", old.dtype(), " and shape ", old.shape(),
          " cannot be updated with one of ", value.dtype(), " and shape ", value.shape());
  for (auto& [index, pending] : updates_) {
    if (index != input) continue;
    pending = value;
    return;
  }
  updates_.emplace_back(input, value);
}

}  // namespace mxrt::ir
