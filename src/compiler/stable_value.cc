#include "compiler/stable_value.h"

#include <algorithm>
#include <array>

#include "base/key.h"
#include "base/shared_objects.h"
#include "compiler/compile.h"

namespace mxrt::compiler {

std::vector<Hoisted> share_stable_values(std::vector<Recipe> recipes, Interface& interface,
                                         const Schedule& schedule, const Kernels& kernels,
                                         Backend& backend) {
  static auto& known = *new SharedObjects<StableValue>;
  const size_t first = interface.inputs.size() - recipes.size();
  std::vector<std::shared_ptr<const Packing>> packings(recipes.size());
  for (size_t index = 0; index < kernels.size(); ++index) {
    const Step& step = schedule.steps[index];
    if (step.packed_weight) packings[step.inputs[1].buffer - first] = kernels[index]->packing();
  }
  std::vector<Hoisted> all;
  std::vector<uint64_t> numbers;
  for (Recipe& recipe : recipes) {
    const std::shared_ptr<const Packing>& packing = packings[all.size()];
    Interface::Input& input = interface.inputs[first + all.size()];
    Hoisted& hoisted = all.emplace_back(Hoisted{nullptr, std::move(recipe.sources)});
    numbers.clear();
    for (const int source : hoisted.sources) numbers.push_back(interface.inputs[source].parameter);
    // One parameter may have thousands of recipes, as when a loop takes a row of it at each step.
    size_t hash = recipe.graph.hash();
    for (const uint64_t number : numbers) mix_hash(hash, number);
    hoisted.value = known.find_or_make(
        hash,
        [&](const StableValue& old) {
          return old.is(numbers, recipe.graph, packing.get(), backend);
        },
        [&] {
          if (!input.packed)
            hoisted.own_bytes = recipe.graph[recipe.graph.outputs()[0]].type.bytes();
          return std::make_shared<StableValue>(numbers, std::move(recipe.graph), packing, backend);
        });
    input.parameter = hoisted.value->number();
  }
  return all;
}

bool StableValue::is(const std::vector<uint64_t>& sources, const ir::Graph& recipe,
                     const Packing* packing, const Backend& backend) const {
  const bool is_packed_alike =
      packing != nullptr ? packing_ && packing_->name == packing->name : !packing_;
  return backend_ == &backend && sources_ == sources && is_packed_alike && recipe_ == recipe;
}

StableValue::Result StableValue::get(std::span<const Tensor> sources) {
  const std::lock_guard lock(mutex_);
  if (!latest_.memory || !std::ranges::equal(sources, computed_from_)) {
    latest_.memory.reset();
    latest_ = {compute(sources), latest_.version + 1};
    computed_from_.assign(sources.begin(), sources.end());
  }
  return latest_;
}

std::shared_ptr<const Memory> StableValue::compute(std::span<const Tensor> sources) {
  if (!plan_) plan_ = compile(simplify(recipe_), {}, {backend_});
  auto plain = std::make_shared<Memory>(*backend_, recipe_[recipe_.outputs()[0]].type.bytes());
  plan_->run(sources, std::array{plain->data()}, {});
  if (!packing_) return plain;
  auto packed = std::make_shared<Memory>(*backend_, packing_->bytes);
  const auto pack = [&](std::byte* /*workspace*/) {
    packing_->kernel->run({std::array{plain->data(), packed->data()}, nullptr, {}});
  };
  backend_->execute({.launch_all = pack, .traffic = packing_->bytes});
  return packed;
}

}  // namespace mxrt::compiler
