#include "ops/mixed_precision.h"

namespace mxrt::ops {

Values lower_in(DType half, const Operator& op, const Signature& signature, Call& call) {
  Values inputs = call.inputs();
  bool narrowed = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (signature.inputs[i].port.typing != Typing::kSame || inputs[i].dtype() != DType::kFloat32)
      continue;
    inputs[i] = cast(inputs[i], half);
    narrowed = true;
  }
  if (!narrowed) return op.lower(call);
  Call inner(call.graph(), std::move(inputs), call.mode());
  Values outputs = op.lower(inner);
  for (Value& output : outputs) output = widen(output);
  for (const auto& [input, value] : inner.updates())
    call.update(input, cast(value, call[input].dtype()));
  return outputs;
}

}  // namespace mxrt::ops
