// Chooses among cuDNN's engines for a graph, and runs the choice.

#include "backend/cuda/cudnn/plan.h"

#include <cmath>
#include <map>
#include <set>

#include "backend/cuda/cudnn/race.h"
#include "backend/cuda/cudnn/trial.h"
#include "backend/cuda/disk_cache.h"
#include "backend/cuda/installation.h"
#include "backend/cuda/settings.h"
#include "base/fallbacks.h"

namespace mxrt::cuda {

struct CudnnCache {
  /// By the graph's name, and whether it was tuned.
  std::map<std::pair<std::string, bool>, CudnnPlan::Choice> choices;
  /// What cuDNN has compiled, for each family of graphs.
  std::map<std::string, Descriptor> kernels;
  /// The names and places of plans that have failed to run.
  std::set<std::pair<std::string, int64_t>> given_up;
};

namespace {

using Pointer = CudnnPlan::Pointer;

CudnnCache& cache_of(Device& device) {
  if (!device.cudnn_cache) device.cudnn_cache = std::make_shared<CudnnCache>();
  return *device.cudnn_cache;
}

class Chooser {
 public:
  /// With `shares`, the graph's sizes are dynamic, and its kernels are those of its family.
  Chooser(Device& device, const CudnnPlan::Wishes& wishes, std::vector<Descriptor> operations,
          bool shares)
      : device_(&device), wishes_(&wishes), shares_(shares) {
    for (Descriptor& operation : operations) operation.finalize();
    graph_.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, device.cudnn());
    if (shares)
      graph_.set(CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED, CUDNN_TYPE_BOOLEAN, true);
    offered_ = offered_configurations(graph_.finalize(), CUDNN_HEUR_MODE_A);
  }

  CudnnPlan::Choice choose() {
    Pointer plan = wishes_->tuned ? fastest() : nullptr;
    for (int64_t place = 0; plan || is_offered(place); plan = nullptr) {
      if (!plan) plan = build(place++, false);
      if (!plan) continue;
      if (!unbuilt_.empty()) count_fallback(wishes_->work, kNextPlan, std::exchange(unbuilt_, ""));
      try {
        const Objection objection = wishes_->ends_in_relu ? object_to_relu(*plan) : "";
        return {objection.empty() ? plan : nullptr, objection};
      } catch (const LibraryError& error) {
        count_fallback(wishes_->work, kNextPlan, error.what());
        plan->give_up(*device_);
      }
    }
    return {nullptr, unbuilt_.empty() ? "cuDNN offers no engine that suits" : unbuilt_};
  }

 private:
  /// cuDNN's engines of last resort come after the others.
  bool is_offered(int64_t place) {
    if (place == std::ssize(offered_) && !std::exchange(has_last_resorts_, true)) {
      const auto more = offered_configurations(graph_, CUDNN_HEUR_MODE_FALLBACK);
      offered_.insert(offered_.end(), more.begin(), more.end());
    }
    return place < std::ssize(offered_);
  }

  bool suits(const Engine& engine, bool error_is_measured) const {
    const bool shortens_float32 =
        wishes_->dtype == DType::kFloat32 && engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
    return (wishes_->may_compile || !engine.has(CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)) &&
           !engine.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
           // These two carry a NaN, or the rounding of a large value, out of its own windows.
           !engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD) && !engine.has(CUDNN_NUMERICAL_NOTE_FFT) &&
           (!engine.has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) ||
            (error_is_measured && is_half(wishes_->dtype))) &&
           (settings().tf32 || !shortens_float32) &&
           !(settings().deterministic && engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC));
  }

  const Descriptor& family_kernels() const {
    auto& known = cache_of(*device_).kernels;
    if (!known.contains(wishes_->family)) {
      known.emplace(wishes_->family, Descriptor(CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR)
                                         .set(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH, graph_)
                                         .finalize());
    }
    return known.at(wishes_->family);
  }

  /// Null if that engine does not suit, or does not build.
  Pointer build(int64_t place, bool error_is_measured) {
    const std::string name = join_text(wishes_->name, shares_ ? kShared : "");
    if (cache_of(*device_).given_up.contains({name, place})) return nullptr;
    try {
      Engine engine = engine_of(offered_[place]);
      if (!suits(engine, error_is_measured)) return nullptr;
      Descriptor description(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      description.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, device_->cudnn())
          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine.configuration)
          .keep(graph_);
      if (shares_) description.set(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE, family_kernels());
      auto plan =
          std::make_shared<CudnnPlan>(description.finalize(), std::move(engine), name, place);
      return plan->workspace_bytes() <= wishes_->workspace_limit ? plan : nullptr;
    } catch (const LibraryError& error) {
      if (unbuilt_.empty()) unbuilt_ = join_text("a plan did not build: ", error.what());
      return nullptr;
    }
  }

  /// Null if there could be no race.
  Pointer fastest() {
    const std::string key =
        join_text("the fastest plan of cuDNN ", cudnnGetVersion(), " for CUDA ",
                  installation().major, " on ", installation().gpus.at(device_->id()).name,
                  " with TF32 ", settings().tf32, ", on random data: ", wishes_->name);
    if (const std::optional<std::string> known = read_cached(key)) {
      const int64_t place = std::strtol(known->c_str(), nullptr, 10);
      if (Pointer plan = place < std::ssize(offered_) ? build(place, true) : nullptr) return plan;
    }
    constexpr size_t kEntrants = 12;
    std::vector<Pointer> entrants;
    for (int64_t place = 0; place < std::ssize(offered_) && entrants.size() < kEntrants; ++place) {
      if (Pointer plan = build(place, true)) entrants.push_back(std::move(plan));
    }
    Pointer winner = race(*device_, *wishes_, std::move(entrants));
    if (winner) write_cached(key, std::to_string(winner->place()));
    return winner;
  }

  /// Few engines promise that their ReLU passes NaN on, so the others are tried.
  Objection object_to_relu(const CudnnPlan& plan) const {
    if (plan.engine().has(CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP)) return "";
    const Trial trial(*device_, wishes_->dtype, wishes_->counts, plan.workspace_bytes());
    if (!trial.has_memory()) return "there was no memory to try cuDNN's ReLU on NaN";
    trial.fill_with_nan();
    plan.run(*device_, trial.operands(), trial.workspace());
    return std::isnan(trial.read_output(1)[0]) ? "" : "cuDNN's ReLU would turn NaN into a number";
  }

  static constexpr std::string_view kShared = ", sharing";

  Device* device_;
  const CudnnPlan::Wishes* wishes_;
  bool shares_;
  Descriptor graph_{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  std::vector<Descriptor> offered_;
  bool has_last_resorts_ = false;
  /// cuDNN's word on the first plan that did not build.
  std::string unbuilt_;
};

}  // namespace

CudnnPlan::Choice CudnnPlan::find(Device& device, const Wishes& wishes,
                                  const std::function<std::vector<Descriptor>()>& describe) {
  auto& known = cache_of(device).choices;
  const std::pair key{wishes.name, wishes.tuned};
  if (const auto found = known.find(key); found != known.end()) {
    const Pointer& plan = found->second.plan;
    if (!plan || !cache_of(device).given_up.contains({plan->graph_name_, plan->place_}))
      return found->second;
  }
  const auto choose = [&](bool shares) -> Choice {
    try {
      return Chooser(device, wishes, describe(), shares).choose();
    } catch (const LibraryError& error) {
      return {nullptr, error.what()};
    }
  };
  device.cudnn();  // if cuDNN cannot start at all, that is an error
  Choice choice = wishes.family.empty() ? Choice{} : choose(true);
  // Most versions offer no engine for dynamic sizes.
  if (!choice.plan) choice = choose(false);
  constexpr size_t kMostPlans = 4096;
  if (known.size() == kMostPlans) known.clear();
  return known[key] = choice;
}

CudnnPlan::CudnnPlan(Descriptor plan, Engine engine, std::string graph_name, int64_t place)
    : plan_(std::move(plan)),
      engine_(std::move(engine)),
      graph_name_(std::move(graph_name)),
      place_(place) {
  int64_t count = 0;
  cudnnBackendGetAttribute(plan_.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                           1, &count, &workspace_bytes_);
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
  has_run_ = true;
}

void CudnnPlan::give_up(Device& device) const {
  cache_of(device).given_up.emplace(graph_name_, place_);
}

}  // namespace mxrt::cuda
