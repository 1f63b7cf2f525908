#pragma once

#include "ops/registry.h"
#include "runtime/array/ndarray.h"
#include "runtime/sparse/storage_rules.h"

namespace mxrt {

/// What an operator needs if its dispatch can be kProcedure. It then calls other functions on
/// arrays. Those calls are recorded, which gives it its gradient.
class Procedural {
 public:
  virtual ~Procedural() = default;
  /// The results must share no memory with the inputs.
  virtual std::vector<NDArray> run(const std::vector<NDArray>& inputs, Context context) const = 0;

  /// Of each output. Empty if all are dense.
  virtual sparse::StorageTypes storage_types(const sparse::StorageTypes& /*inputs*/) const {
    return {};
  }
};

/// An operator whose work depends on values, so that it has no graph: a loop, a mask, or Python
/// code.
class Procedure : public ops::Operator, public Procedural {
 public:
  ir::Dispatch dispatch() const final { return ir::Dispatch::kProcedure; }
  ir::Values lower(ir::Call& /*in*/) const final { fail("it cannot be part of one plan"); }
};

/// Null for any other operator.
Procedural* as_procedure(const ops::Instance& op);

std::vector<NDArray> run_procedure(const ops::Instance& op, Arrays inputs, Context context);

}  // namespace mxrt
