#include "runtime/procedures/procedure.h"

namespace mxrt {

Procedural* as_procedure(const ops::Instance& op) {
  return op.dispatch() == ir::Dispatch::kProcedure ? dynamic_cast<Procedural*>(&op.implementation())
                                                   : nullptr;
}

std::vector<NDArray> run_procedure(const ops::Instance& op, Arrays inputs, Context context) {
  const size_t expected = op.signature()->inputs.size();
  std::vector<NDArray> arrays;
  for (const NDArray* input : inputs) arrays.push_back(*input);
  return op.blamed([&] {
    require(arrays.size() == expected, "expected ", expected, " inputs, but got ", arrays.size());
    return as_procedure(op)->run(arrays, context);
  });
}

}  // namespace mxrt
