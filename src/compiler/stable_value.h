#pragma once

#include <mutex>

#include "compiler/passes.h"
#include "compiler/plan.h"

namespace mxrt::compiler {

/// A value that depends only on parameters, such as a packed weight with batch norm folded in.
/// It is computed again only when one of them has been written.
class StableValue {
 public:
  /// `sources` has the number of each input of the recipe.
  StableValue(std::vector<uint64_t> sources, ir::Graph recipe,
              std::shared_ptr<const Packing> packing, Backend& backend)
      : sources_(std::move(sources)),
        recipe_(std::move(recipe)),
        packing_(std::move(packing)),
        backend_(&backend) {}

  bool is(const std::vector<uint64_t>& sources, const ir::Graph& recipe, const Packing* packing,
          const Backend& backend) const;

  /// What it goes by as a source of others.
  uint64_t number() const { return number_; }

  struct Result {
    std::shared_ptr<const Memory> memory;
    /// Changes whenever it is computed.
    uint64_t version = 0;
  };
  Result get(std::span<const Tensor> sources);

 private:
  std::shared_ptr<const Memory> compute(std::span<const Tensor> sources);

  std::vector<uint64_t> sources_;
  ir::Graph recipe_;
  std::shared_ptr<const Packing> packing_;
  Backend* backend_;
  uint64_t number_ = new_parameter_number();

  std::mutex mutex_;
  std::optional<Plan> plan_;
  std::vector<Tensor> computed_from_;
  Result latest_;
};

/// A value for each recipe, packed as its step's kernel wants it. Plans share those whose sources
/// have the same numbers, so a new shape packs nothing.
std::vector<Hoisted> share_stable_values(std::vector<Recipe> recipes, Interface& interface,
                                         const Schedule& schedule, const Kernels& kernels,
                                         Backend& backend);

}  // namespace mxrt::compiler
