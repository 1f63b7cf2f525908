#include "backend/cuda/cudnn_graph.h"

#include <algorithm>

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

bool is_acceptable(const Descriptor& configuration, DType dtype) {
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
  // An engine that compiles its kernel would do so at every start, for about a second.
  return !has(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) &&
         !has(numerical, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
         !has(numerical, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) &&
         !(has(numerical, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) && dtype == DType::kFloat32 &&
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

}  // namespace

cudnnDataType_t cudnn_type(DType dtype) {
  if (dtype == DType::kFloat16) return CUDNN_DATA_HALF;
  if (dtype == DType::kBfloat16) return CUDNN_DATA_BFLOAT16;
  return dtype == DType::kFloat64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

Shape cudnn_shape(Shape shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  return shape;
}

ir::Window cudnn_window(ir::Window window) {
  if (window.size.size() > 1) return window;
  return {
      {1, window.size[0]}, {1, window.stride[0]}, {1, window.dilation[0]}, {0, window.padding[0]}};
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
  cudnnBackendDescriptor_t handle = nullptr;
  cudnnBackendCreateDescriptor(type, &handle);
  state_->handle.reset(handle);
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Ints& numbers) {
  cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_INT64, std::ssize(numbers), numbers.data());
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name,
                            const std::vector<Descriptor>& others) {
  std::vector<cudnnBackendDescriptor_t> handles;
  for (const Descriptor& other : others) handles.push_back(state_->parts.emplace_back(other).get());
  cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(handles),
                           static_cast<const void*>(handles.data()));
  return *this;
}

Descriptor& Descriptor::set_scale(cudnnBackendAttributeName_t name, DType dtype, double number) {
  return dtype == DType::kFloat64 ? set(name, CUDNN_TYPE_DOUBLE, number)
                                  : set(name, CUDNN_TYPE_FLOAT, static_cast<float>(number));
}

Descriptor& Descriptor::finalize() {
  cudnnBackendFinalize(get());
  return *this;
}

bool Descriptor::try_finalize() const {
  return cudnnBackendFinalize.attempt(get()) == CUDNN_STATUS_SUCCESS;
}

Descriptor image_tensor(int64_t id, const Shape& shape, DType dtype, bool is_virtual) {
  const Shape sizes = cudnn_shape(shape);
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Ints{id})
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, cudnn_type(dtype))
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Ints{kVectorBytes})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES,
           compiler::dense_strides(sizes, compiler::channels_last(std::ssize(sizes))))
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual)
      .finalize();
}

std::shared_ptr<const CudnnPlan> CudnnPlan::build(Device& device,
                                                  const std::vector<Descriptor>& operations,
                                                  DType dtype, int64_t workspace_limit) {
  const auto is_supported = [](const Descriptor& operation) { return operation.try_finalize(); };
  if (!std::all_of(operations.begin(), operations.end(), is_supported)) return nullptr;
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, device.cudnn());
  if (!graph.try_finalize()) return nullptr;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (Descriptor& configuration : configurations(graph, mode)) {
      if (!is_acceptable(configuration, dtype)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, device.cudnn())
          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
          .keep(graph);
      if (!plan.try_finalize()) continue;
      int64_t bytes = 0;
      int64_t count = 0;
      cudnnBackendGetAttribute(plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                               CUDNN_TYPE_INT64, 1, &count, &bytes);
      if (bytes <= workspace_limit) return std::make_shared<CudnnPlan>(plan, bytes);
    }
  }
  return nullptr;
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
