#include "compiler/stable_value.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/fork.h"

namespace mxrt::compiler {

std::shared_ptr<StableValue> StableValue::shared(std::vector<uint64_t> sources,
                                                 const ir::Graph& recipe,
                                                 const std::shared_ptr<const Packing>& packing,
                                                 Backend& backend) {
  using Key = std::tuple<std::vector<uint64_t>, size_t, const Backend*, std::string>;
  static std::mutex& mutex = new_fork_safe_mutex();
  static auto& known = *new std::multimap<Key, std::weak_ptr<StableValue>>;
  static size_t next_sweep = 0;

  // One parameter may have thousands of recipes, as when a loop takes a row of it at each step.
  size_t hash = 0;
  for (int id = 0; id < recipe.size(); ++id) hash = hash * 31 + recipe[id].hash();
  Key key{std::move(sources), hash, &backend, packing ? packing->name : ""};
  std::vector<std::shared_ptr<StableValue>>
      candidates;  // may be the last owners, so outlive the lock
  const std::lock_guard lock(mutex);
  for (auto [entry, end] = known.equal_range(key); entry != end; ++entry) {
    const auto& candidate = candidates.emplace_back(entry->second.lock());
    if (candidate && candidate->recipe_ == recipe) return candidate;
  }
  if (known.size() >= next_sweep) {
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    next_sweep = 2 * known.size() + 64;
  }
  auto value = std::make_shared<StableValue>(recipe, packing, backend);
  known.emplace(std::move(key), value);
  return value;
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
  if (!plan_) plan_.emplace(recipe_, Interface{}, *backend_, Optimization::kFull);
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
