// Chooses among cuDNN's engines for a graph, and runs the choice.

#include <algorithm>
#include <chrono>
#include <list>
#include <numeric>

#include "backend/cuda/cudnn_graph.h"
#include "backend/cuda/disk_cache.h"
#include "backend/cuda/installation.h"
#include "backend/cuda/settings.h"

namespace mxrt::cuda {
namespace {

template <class Note>
std::vector<Note> notes_of(const Descriptor& engine, cudnnBackendAttributeName_t name,
                           cudnnBackendAttributeType_t type) {
  int64_t count = 0;
  cudnnBackendGetAttribute(engine.get(), name, type, 0, &count, nullptr);
  std::vector<Note> notes(count);
  if (count > 0) cudnnBackendGetAttribute(engine.get(), name, type, count, &count, notes.data());
  notes.resize(count);
  return notes;
}

bool is_acceptable(const Descriptor& configuration, const CudnnPlan::Wishes& wishes) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t handle = engine.get();
  int64_t count = 0;
  cudnnBackendGetAttribute(configuration.get(), CUDNN_ATTR_ENGINECFG_ENGINE,
                           CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, static_cast<void*>(&handle));
  const auto numerical = notes_of<cudnnBackendNumericalNote_t>(
      engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE);
  const auto behaviour = notes_of<cudnnBackendBehaviorNote_t>(
      engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE);
  const auto has = [](const auto& notes, auto note) {
    return std::find(notes.begin(), notes.end(), note) != notes.end();
  };
  return (wishes.may_compile || !has(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)) &&
         !has(numerical, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
         !has(numerical, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) &&
         !(has(numerical, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) && wishes.dtype == DType::kFloat32 &&
           !settings().tf32) &&
         !(has(numerical, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) && settings().deterministic);
}

/// Best first.
std::vector<Descriptor> configurations(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  int64_t count = 0;
  const auto read = [&](cudnnBackendDescriptor_t* handles) {
    return cudnnBackendGetAttribute.attempt(heuristics.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                            CUDNN_TYPE_BACKEND_DESCRIPTOR, count, &count,
                                            static_cast<void*>(handles)) == CUDNN_STATUS_SUCCESS;
  };
  if (!heuristics.try_finalize() || !read(nullptr) || count == 0) return {};
  std::vector<Descriptor> found;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (int64_t i = 0; i < count; ++i)
    handles.push_back(found.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
  found.erase(found.begin() + (read(handles.data()) ? count : 0), found.end());
  return found;
}

const Descriptor& kernels_of(Device& device, const std::string& family, const Descriptor& graph) {
  std::shared_ptr<Descriptor>& kernels = device.cudnn_kernels[family];
  if (!kernels) {
    kernels = std::make_shared<Descriptor>(Descriptor(CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR)
                                               .set(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH, graph)
                                               .finalize());
  }
  return *kernels;
}

CudnnPlan::Pointer try_plan(Device& device, const Descriptor& graph,
                            const Descriptor& configuration, const CudnnPlan::Wishes& wishes) {
  if (!is_acceptable(configuration, wishes)) return nullptr;
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, device.cudnn())
      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
      .keep(graph);
  if (!wishes.family.empty())
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE, kernels_of(device, wishes.family, graph));
  if (!plan.try_finalize()) return nullptr;
  int64_t bytes = 0;
  int64_t count = 0;
  cudnnBackendGetAttribute(plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                           1, &count, &bytes);
  return bytes <= wishes.workspace_limit ? std::make_shared<CudnnPlan>(plan, bytes) : nullptr;
}

/// The place in `offered` of the fastest among the first that build, or null if none does or the
/// memory for the trials is lacking.
std::optional<size_t> race(Device& device, const Descriptor& graph,
                           const std::vector<Descriptor>& offered,
                           const CudnnPlan::Wishes& wishes) {
  constexpr int kEntrants = 12;
  constexpr int kRuns = 3;
  const int64_t needed =
      std::accumulate(wishes.trial_bytes.begin(), wishes.trial_bytes.end(), wishes.workspace_limit);
  if (2 * needed > device.memory_info().first) return std::nullopt;
  std::list<Loan> loans;
  std::vector<std::byte*> addresses;
  for (const int64_t bytes : wishes.trial_bytes) {
    addresses.push_back(loans.emplace_back(device, bytes).data());
    cuMemsetD8Async(address_of(addresses.back()), 0, bytes, device.stream());
  }
  const Loan workspace(device, wishes.workspace_limit);
  using Clock = std::chrono::steady_clock;
  const auto time = [&](const CudnnPlan& plan, int runs) {
    device.wait();
    const Clock::time_point start = Clock::now();
    for (int run = 0; run < runs; ++run) plan.run(device, addresses, workspace.data());
    device.wait();
    return (Clock::now() - start) / runs;
  };
  std::optional<size_t> winner;
  Clock::duration best = std::chrono::hours(1);
  for (size_t i = 0, entrants = 0; i < offered.size() && entrants < kEntrants; ++i) {
    const CudnnPlan::Pointer plan = try_plan(device, graph, offered[i], wishes);
    if (!plan) continue;
    ++entrants;
    time(*plan, 1);  // loads the kernel
    if (time(*plan, 1) > 2 * best) continue;
    if (const Clock::duration taken = time(*plan, kRuns); taken < best) {
      best = taken;
      winner = i;
    }
  }
  return winner;
}

CudnnPlan::Pointer fastest_plan(Device& device, const Descriptor& graph,
                                const std::vector<Descriptor>& offered,
                                const CudnnPlan::Wishes& wishes) {
  const std::string key = join_text(
      "the fastest plan of cuDNN ", cudnnGetVersion(), " for CUDA ", installation().major, " on ",
      installation().gpus.at(device.id()).name, " with TF32 ", settings().tf32, ": ", wishes.name);
  std::optional<size_t> winner;
  if (const std::optional<std::string> known = read_cached(key)) {
    winner = std::strtoul(known->c_str(), nullptr, 10);
  } else if (winner = race(device, graph, offered, wishes); winner) {
    write_cached(key, std::to_string(*winner));
    device.empty_cache();
  }
  return winner && *winner < offered.size() ? try_plan(device, graph, offered[*winner], wishes)
                                            : nullptr;
}

}  // namespace

CudnnPlan::Pointer CudnnPlan::build(Device& device, const std::vector<Descriptor>& operations,
                                    const Wishes& wishes) {
  const auto is_supported = [](const Descriptor& operation) { return operation.try_finalize(); };
  if (!std::all_of(operations.begin(), operations.end(), is_supported)) return nullptr;
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, device.cudnn());
  if (!wishes.family.empty())
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED, CUDNN_TYPE_BOOLEAN, true);
  if (!graph.try_finalize()) return nullptr;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    const std::vector<Descriptor> offered = configurations(graph, mode);
    if (mode == CUDNN_HEUR_MODE_A && settings().autotune && !wishes.trial_bytes.empty()) {
      if (Pointer plan = fastest_plan(device, graph, offered, wishes)) return plan;
    }
    for (const Descriptor& configuration : offered) {
      if (Pointer plan = try_plan(device, graph, configuration, wishes)) return plan;
    }
  }
  return nullptr;
}

CudnnPlan::Pointer CudnnPlan::find(Device& device, const std::string& key,
                                   const std::function<Pointer()>& build) {
  auto& known = device.cudnn_plans;
  if (const auto found = known.find(key); found != known.end()) return found->second;
  constexpr size_t kMostPlans = 4096;
  if (known.size() == kMostPlans) known.clear();
  return known[key] = build();
}

void CudnnPlan::run(Device& device, std::span<std::byte* const> addresses,
                    std::byte* workspace) const {
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  cudnnBackendSetAttribute(pack.get(), CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                           std::ssize(addresses), static_cast<const void*>(addresses.data()));
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, axis_range(1, std::ssize(addresses) + 1))
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .finalize();
  cudnnBackendExecute(device.cudnn(), plan_.get(), pack.get());
}

}  // namespace mxrt::cuda
