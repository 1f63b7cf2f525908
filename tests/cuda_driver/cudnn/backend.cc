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

bool build_plan(const Descriptor& plan) {
  current_library(plan.one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE));
  forbid_during_capture();  // it may load kernels and allocate
  const Engine& engine = read_engine(engine_of_plan(plan));
  if (!engine.builds) return false;
  count("cudnn_plans");
  if (std::ranges::count(engine.behavior_notes, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)) {
    count("cudnn_runtime_compilations");
  }
  return true;
}

// False for a valid descriptor that is not supported.
bool can_finalize(const Descriptor& descriptor) {
  switch (descriptor.type) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR:
      read_tensor(descriptor);
      return true;
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
    case CUDNN_BACKEND_POINTWISE_DESCRIPTOR:
    case CUDNN_BACKEND_MATMUL_DESCRIPTOR:
    case CUDNN_BACKEND_REDUCTION_DESCRIPTOR:
    case CUDNN_BACKEND_RNG_DESCRIPTOR:
    case CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR:
      return true;  // checked with what uses it
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      current_library(descriptor.one<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE));
      static_cast<void>(Graph(descriptor));
      return true;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      read_heuristics(descriptor);
      return true;
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
      read_engine(descriptor);
      return true;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
      descriptor.child(CUDNN_ATTR_ENGINECFG_ENGINE);
      return true;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      return build_plan(descriptor);
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
      read_pack(descriptor);
      return true;
    default:
      read_operation(descriptor);
      return true;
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
    descriptor.finalized = can_finalize(descriptor);
    return descriptor.finalized ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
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
    const auto execute = [=, known = graph.read_host(pointers), precision = engine.precision] {
      std::fill_n(workspace, kWorkspaceBytes, kPoison);
      if (!settings::load_only()) graph.run(pointers, known, precision);
    };
    enqueue(current_library(handle).stream, {"cudnnBackendExecute", execute});
    count("cudnn_executions");
    if (graph.is_fused()) count("cudnn_fused_executions");
    if (std::ranges::count(engine.numerical_notes, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)) {
      count("cudnn_nondeterministic_executions");
    }
  });
}

}  // extern "C"
}  // namespace stand_in
