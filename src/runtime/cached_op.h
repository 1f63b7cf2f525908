#pragma once

#include "runtime/invoke.h"
#include "runtime/symbol_index.h"

namespace mxrt {

/// A whole symbol as one function, compiled once for each kind of call.
class CachedOp final : public ir::Function {
 public:
  /// The flags data_indices and param_indices say which inputs change from call to call and which
  /// are parameters. Without them, the parameters are the inputs used only as weights and the like.
  /// 1.9.1's tuning flags are accepted and have no effect.
  explicit CachedOp(const Symbol& symbol, const SymbolAttributes& flags = {});

  const SymbolIndex& index() const { return index_; }
  size_t plan_count() const { return plans_.size(); }

  /// Takes an array for each of the symbol's inputs, auxiliary states included.
  std::vector<NDArray> run(Arrays inputs, CallOptions options = {}) const;

  ir::Values build(ir::Call& call) const override;
  std::string name() const override;

 private:
  SymbolIndex index_;
  mutable PlanCache plans_;
};

}  // namespace mxrt
