#include "ops/mixed_precision.h"

#include "ir/match.h"

namespace mxrt::ops {
namespace {

namespace match = ir::match;

/// A result of the half type, which the program sees as float32.
auto promoted() { return match::equal_to(ir::Cast{.is_implicit = true}); }

Value promote(Value x) {
  if (!is_half(x.dtype())) return x;
  return x.graph().add(ir::Cast{.is_implicit = true}, {x}, {x.shape(), DType::kFloat32});
}

bool is_narrowed(const Signature& signature, const Call& call, size_t input) {
  return signature.inputs[input].port.typing == Typing::kSame &&
         call[input].dtype() == DType::kFloat32;
}

bool has_only_promoted_inputs(const Signature& signature, const Call& call) {
  for (size_t i = 0; i < call.inputs().size(); ++i) {
    if (is_narrowed(signature, call, i) && !match::matches(promoted(), call[i])) return false;
  }
  return true;
}

Values lower_in(DType half, const Operator& op, const Signature& signature, Call& call) {
  Values inputs = call.inputs();
  bool narrowed = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_narrowed(signature, call, i)) continue;
    inputs[i] = cast(inputs[i], half);
    narrowed = true;
  }
  if (!narrowed) return op.lower(call);
  Call inner(call.graph(), std::move(inputs), call.mode());
  Values outputs = op.lower(inner);
  for (Value& output : outputs) output = promote(output);
  for (const auto& [input, value] : inner.updates())
    call.update(input, cast(value, call[input].dtype()));
  return outputs;
}

}  // namespace

Values lower_mixed(const ir::MixedPrecision& policy, const std::string& name, const Operator& op,
                   const Signature& signature, Call& call) {
  if (policy.operators.contains(name) ||
      (policy.followers.contains(name) && has_only_promoted_inputs(signature, call)))
    return lower_in(policy.dtype, op, signature, call);
  Values outputs = op.lower(call);
  const auto residual = match::either(match::call(ir::Fn::add, promoted()),
                                      match::call(ir::Fn::add, match::kAny, promoted()));
  if (policy.norms.contains(name) && match::matches(residual, call[0]))
    outputs[0] = promote(cast(outputs[0], policy.dtype));
  return outputs;
}

}  // namespace mxrt::ops
