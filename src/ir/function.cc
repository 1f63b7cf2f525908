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
  place_of_update_.resize(inputs_.size(), -1);
  int& place = place_of_update_[input];
  if (place < 0) {
    place = static_cast<int>(updates_.size());
    updates_.emplace_back();
  }
  updates_[place] = {input, value};
}

}  // namespace mxrt::ir
