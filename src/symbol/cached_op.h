#pragma once

#include "symbol/walk.h"

namespace mxrt {

/// For each variable, whether it is used only as a weight or the like. It errs towards data, since
/// keeping work on what is in fact data would only cost memory and copies.
std::vector<bool> guess_parameters(const SymbolIndex& index);

/// A whole symbol as one function, compiled once for each kind of call. It is one plan unless it
/// has procedures, sparse arrays, several devices or a monitor.
class CachedOp final : public ir::Function {
 public:
  /// The flags data_indices and param_indices say which inputs change from call to call and which
  /// are parameters. Without them, the parameters are the inputs used only as weights and the like.
  /// The flag recompute trades time for memory; MXNET_BACKWARD_DO_MIRROR gives its default.
  /// 1.9.1's tuning flags are accepted and have no effect.
  explicit CachedOp(const Symbol& symbol, const SymbolAttributes& flags = {},
                    Placement placement = {});

  const SymbolIndex& index() const { return index_; }
  size_t plan_count() const { return plans_->size(); }

  /// Before any call. `same` has, for each input, the sibling's that will be given the same array,
  /// or -1. Work on those parameters is then shared, and so are all plans if the graphs are alike.
  void share_with(const CachedOp& sibling, const std::vector<int>& same);

  /// Takes an array for each of the symbol's inputs, auxiliary states included.
  std::vector<NDArray> run(Arrays inputs, CallOptions options = {}) const;
  /// Null for none.
  void set_monitor(std::shared_ptr<const Monitor> monitor);
  bool is_one_plan(Arrays inputs) const;

  ir::Values build(ir::Call& call) const override;
  std::string name() const override;
  std::shared_ptr<const ir::Layers> layers() const override;
  std::any origin() const override { return index_.symbol(); }

 private:
  void check_input_count(size_t count) const;
  std::vector<NDArray> walk(Arrays inputs, const CallOptions& options) const;

  SymbolIndex index_;
  std::vector<bool> parameters_;
  Placement placement_;
  std::shared_ptr<PlanCache> plans_;
  bool has_stages_;
  std::atomic<bool> monitored_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<const Monitor> monitor_;
  mutable std::shared_ptr<const ir::Layers> layers_;
  /// By the inputs' storage types, and whether there is a monitor.
  mutable std::map<std::pair<std::vector<StorageType>, bool>, std::shared_ptr<const Walk>> walks_;
};

}  // namespace mxrt
