#include "compiler/stable_value.h"

#include <array>
#include <map>

#include "base/fork.h"

namespace mxrt::compiler {

std::shared_ptr<StableValue> StableValue::shared(uint64_t owner, const Recipe& recipe,
                                                 const std::shared_ptr<const Packing>& packing,
                                                 Backend& backend) {
  using Key = std::tuple<uint64_t, const Backend*, ir::Ids, std::string>;
  static std::mutex& mutex = new_fork_safe_mutex();
  static auto& known = *new std::multimap<Key, std::weak_ptr<StableValue>>;
  static size_t next_sweep = 0;

  Key key{owner, &backend, recipe.sources, packing ? packing->name : ""};
  std::vector<std::shared_ptr<StableValue>>
      candidates;  // may be the last owners, so outlive the lock
  const std::lock_guard lock(mutex);
  for (auto [entry, end] = known.equal_range(key); entry != end; ++entry) {
    const auto& candidate = candidates.emplace_back(entry->second.lock());
    if (candidate && candidate->recipe_.graph == recipe.graph) return candidate;
  }
  if (known.size() >= next_sweep) {
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    next_sweep = 2 * known.size() + 64;
  }
  auto value = std::make_shared<StableValue>(recipe, packing, backend);
  known.emplace(std::move(key), value);
  return value;
}

std::shared_ptr<const Memory> StableValue::get(std::span<const Tensor> inputs) {
  std::vector<Tensor> sources;
  sources.reserve(recipe_.sources.size());
  for (const int source : recipe_.sources) sources.push_back(inputs[source]);
  const std::lock_guard lock(mutex_);
  if (!value_ || sources != computed_from_) {
    value_.reset();
    value_ = compute(sources);
    computed_from_ = std::move(sources);
  }
  return value_;
}

std::shared_ptr<const Memory> StableValue::compute(const std::vector<Tensor>& sources) {
  if (!plan_) plan_.emplace(recipe_.graph, Interface{}, *backend_, Optimization::kFull);
  auto plain =
      std::make_shared<Memory>(*backend_, recipe_.graph[recipe_.graph.outputs()[0]].type.bytes());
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
