#pragma once

#include <mutex>

#include "compiler/passes.h"
#include "compiler/plan.h"

namespace mxrt::compiler {

/// A value that depends only on parameters, such as a packed weight with batch norm folded in.
/// It is computed again only when one of them has been written.
class StableValue {
 public:
  /// Plans with the same `owner` share the object, so a new input shape packs nothing.
  static std::shared_ptr<StableValue> shared(uint64_t owner, const Recipe& recipe,
                                             const std::shared_ptr<const Packing>& packing,
                                             Backend& backend);

  StableValue(Recipe recipe, std::shared_ptr<const Packing> packing, Backend& backend)
      : recipe_(std::move(recipe)), packing_(std::move(packing)), backend_(&backend) {}

  /// Takes all the inputs of the plan.
  std::shared_ptr<const Memory> get(std::span<const Tensor> inputs);

 private:
  std::shared_ptr<const Memory> compute(const std::vector<Tensor>& sources);

  Recipe recipe_;
  std::shared_ptr<const Packing> packing_;
  Backend* backend_;

  std::mutex mutex_;
  std::optional<Plan> plan_;
  std::vector<Tensor> computed_from_;
  std::shared_ptr<const Memory> value_;
};

}  // namespace mxrt::compiler
