// The functions of the backend API.
#include <algorithm>
#include <memory>
#include <span>

#include "cudnn/descriptor.h"
#include "cudnn/engines.h"
#include "cudnn/graph.h"
#include "machine/counters.h"
#include "machine/handles.h"
#include "machine/memory.h"
#include "machine/stream.h"
#include "settings.h"

namespace stand_in {
namespace {

constexpr int64_t kWorkspaceBytes = 4096 + 24;
constexpr size_t kWorkspaceAlignment = 16;
constexpr int64_t kLargestBatch = 65535;

using Descriptors = Handles<cudnnBackendDescriptor_t, Descriptor, CUDNN_STATUS_BAD_PARAM>;

const Descriptor& finalized(cudnnBackendDescriptor_t handle, cudnnBackendDescriptorType_t type) {
  const Descriptor& descriptor = Descriptors::at(handle);
  require_parameter(descriptor.type == type, "the descriptor is of another kind");
  require_parameter(descriptor.finalized, "the descriptor is not finalized");
  return descriptor;
}

const Descriptor& engine_of_plan(const Descriptor& plan) {
  return plan.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).child(CUDNN_ATTR_ENGINECFG_ENGINE);
}

const Engine& read_engine(const Descriptor& engine) {
  return engine_at(engine.one<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX));
}

std::vector<int64_t> read_heuristics(const Descriptor& heuristics) {
  return offered_engines(Graph(heuristics.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)),
                         heuristics.one<cudnnBackendHeurMode_t>(CUDNN_ATTR_ENGINEHEUR_MODE));
}

Pointers read_pack(const Descriptor& pack) {
  const auto ids = pack.list<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto addresses = pack.list<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  require_parameter(ids.size() == addresses.size(), "ids and pointers differ in number");
  Pointers pointers;
  for (size_t i = 0; i < ids.size(); ++i) {
    require_parameter(pointers.emplace(ids[i], addresses[i]).second, "an id is given twice");
  }
  return pointers;
}

void build_plan(const Descriptor& plan) {
  current_library(plan.one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE));
  forbid_during_capture();  // it may load kernels and allocate
  const Engine& engine = read_engine(engine_of_plan(plan));
  if (!engine.builds) throw Refusal(CUDNN_STATUS_NOT_SUPPORTED, "this engine declines the graph");
  count("cudnn_plans");
  if (std::ranges::count(engine.behavior_notes, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)) {
    count("cudnn_runtime_compilations");
  }
}

// A kernel cache binds every plan to the kernel of its first graph, whatever the head size.
bool has_wrong_kernel(const Descriptor& plan, const Graph& graph) {
  if (!plan.has(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE)) return false;
  const Graph first(plan.child(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE)
                        .child(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH));
  return first.leading_dims().back() != graph.leading_dims().back();
}

void finalize(const Descriptor& descriptor) {
  switch (descriptor.type) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR:
      read_tensor(descriptor);
      return;
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
    case CUDNN_BACKEND_POINTWISE_DESCRIPTOR:
    case CUDNN_BACKEND_MATMUL_DESCRIPTOR:
    case CUDNN_BACKEND_REDUCTION_DESCRIPTOR:
    case CUDNN_BACKEND_RNG_DESCRIPTOR:
    case CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR:
      return;  // checked with what uses it
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      current_library(descriptor.one<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE));
      static_cast<void>(Graph(descriptor));
      return;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      read_heuristics(descriptor);
      return;
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
      read_engine(descriptor);
      return;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
      descriptor.child(CUDNN_ATTR_ENGINECFG_ENGINE);
      return;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      return build_plan(descriptor);
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
      read_pack(descriptor);
      return;
    default:
      read_operation(descriptor);
      return;
  }
}

Descriptor configuration(const Descriptor& heuristics, int64_t index) {
  auto engine = std::make_shared<Descriptor>(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  engine->set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &index);
  engine->set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
              heuristics.children(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH));
  engine->finalized = true;
  Descriptor configured(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  configured.set(CUDNN_ATTR_ENGINECFG_ENGINE, {engine});
  configured.finalized = true;
  return configured;
}

// The caller's side of cudnnBackendGetAttribute. With no room, it asks how many there are.
struct Request {
  cudnnBackendAttributeType_t element;
  int64_t room;
  int64_t* count;
  void* values;

  template <class T>
  void give(cudnnBackendAttributeType_t actual, const std::vector<T>& all) const {
    std::copy_n(all.begin(), settle(actual, std::ssize(all)), static_cast<T*>(values));
  }

  // Descriptors are copied into ones that the caller has created.
  void give(const std::vector<Descriptor>& all) const {
    const int64_t given = settle(CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(all));
    for (int64_t i = 0; i < given; ++i) {
      Descriptor& target = Descriptors::at(static_cast<cudnnBackendDescriptor_t*>(values)[i]);
      require_parameter(target.type == all[i].type, "the descriptor to fill is of another kind");
      target = all[i];
    }
  }

  int64_t settle(cudnnBackendAttributeType_t actual, int64_t available) const {
    require_parameter(element == actual, "the attribute is of another type");
    require_parameter(room == 0 || values, "there is no array to fill");
    if (count) *count = room == 0 ? available : std::min(room, available);
    return std::min(room, available);
  }
};

void get_attribute(cudnnBackendDescriptor_t handle, Descriptor::Name name, const Request& request) {
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    const Descriptor& heuristics = finalized(handle, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    std::vector<Descriptor> results;
    for (const int64_t index : read_heuristics(heuristics)) {
      results.push_back(configuration(heuristics, index));
    }
    request.give(results);
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    request.give({finalized(handle, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).child(name)});
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
    request.give(CUDNN_TYPE_NUMERICAL_NOTE,
                 read_engine(finalized(handle, CUDNN_BACKEND_ENGINE_DESCRIPTOR)).numerical_notes);
  } else if (name == CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE) {
    request.give(CUDNN_TYPE_BEHAVIOR_NOTE,
                 read_engine(finalized(handle, CUDNN_BACKEND_ENGINE_DESCRIPTOR)).behavior_notes);
  } else {
    require_supported(name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                      "reading this attribute is not imitated");
    finalized(handle, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    request.give(CUDNN_TYPE_INT64, std::vector{kWorkspaceBytes});
  }
}

}  // namespace

extern "C" {

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* handle) {
  return cudnn_call(__func__, [&] { *handle = Descriptors::add(Descriptor(type)); });
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t handle) {
  return cudnn_call(__func__, [&] { Descriptors::remove(handle); });
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t handle, Descriptor::Name name,
                                       cudnnBackendAttributeType_t element, int64_t count,
                                       const void* values) {
  return cudnn_call(__func__, [&] {
    require_parameter(values && count >= 0, "there are no values");
    if (element != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      return Descriptors::at(handle).set(name, element, count, values);
    }
    Descriptor::Children children;
    for (auto* child : std::span(static_cast<const cudnnBackendDescriptor_t*>(values), count)) {
      children.push_back(std::make_shared<Descriptor>(Descriptors::at(child)));
    }
    Descriptors::at(handle).set(name, children);
  });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t handle, Descriptor::Name name,
                                       cudnnBackendAttributeType_t element, int64_t room,
                                       int64_t* count, void* values) {
  return cudnn_call(__func__, [&] { get_attribute(handle, name, {element, room, count, values}); });
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t handle) {
  return cudnn_call(__func__, [&] {
    Descriptor& descriptor = Descriptors::at(handle);
    finalize(descriptor);
    descriptor.finalized = true;
  });
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_handle,
                                  cudnnBackendDescriptor_t pack_handle) {
  return cudnn_call(__func__, [&] {
    const Descriptor& plan = finalized(plan_handle, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    const Descriptor& pack = finalized(pack_handle, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    current_library(plan.one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE));
    const Engine& engine = read_engine(engine_of_plan(plan));
    const Graph graph(engine_of_plan(plan).child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH));
    const Pointers pointers = read_pack(pack);
    graph.check(pointers);
    auto* workspace = pack.one<unsigned char*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    require_on_device("the workspace", workspace, kWorkspaceBytes, kWorkspaceAlignment);
    require(graph.is_convolution() || graph.leading_dims()[0] <= kLargestBatch,
            CUDNN_STATUS_EXECUTION_FAILED, "the batch is too large for a grid");
    const auto execute = [=, known = graph.read_host(pointers), precision = engine.precision,
                          computes = engine.runs && !has_wrong_kernel(plan, graph)] {
      std::fill_n(workspace, kWorkspaceBytes, kPoison);
      if (graph.starts_with_zeros(pointers)) count("cudnn_executions_on_zeros");
      if (settings::load_only()) return;
      computes ? graph.run(pointers, known, precision) : graph.poison_outputs(pointers);
    };
    enqueue(current_library(handle).stream, {"cudnnBackendExecute", execute, engine.microseconds});
    if (!engine.runs)
      throw Refusal(CUDNN_STATUS_EXECUTION_FAILED, "the second kernel of this plan did not launch");
    const auto has = [&](auto note) {
      return std::ranges::count(engine.numerical_notes, note) > 0;
    };
    count("cudnn_executions");
    if (graph.is_fused()) count("cudnn_fused_executions");
    if (has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) || graph.sums_in_memory())
      count("cudnn_nondeterministic_executions");
    if (has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION))
      count("cudnn_reduced_precision_executions");
  });
}

}  // extern "C"
}  // namespace stand_in
