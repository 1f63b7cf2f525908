#include "backend/cuda/cudnn/engines.h"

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

}  // namespace

std::vector<Descriptor> offered_configurations(const Descriptor& graph,
                                               cudnnBackendHeurMode_t mode) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  int64_t count = 0;
  const auto read = [&](cudnnBackendDescriptor_t* handles) {
    return cudnnBackendGetAttribute.attempt(heuristics.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                            CUDNN_TYPE_BACKEND_DESCRIPTOR, count, &count,
                                            static_cast<void*>(handles)) == CUDNN_STATUS_SUCCESS;
  };
  if (cudnnBackendFinalize.attempt(heuristics.get()) != CUDNN_STATUS_SUCCESS || !read(nullptr) ||
      count == 0)
    return {};
  std::vector<Descriptor> found;
  std::vector<cudnnBackendDescriptor_t> handles;
  for (int64_t i = 0; i < count; ++i)
    handles.push_back(found.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
  found.erase(found.begin() + (read(handles.data()) ? count : 0), found.end());
  return found;
}

Engine engine_of(const Descriptor& configuration) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t handle = engine.get();
  int64_t count = 0;
  cudnnBackendGetAttribute(configuration.get(), CUDNN_ATTR_ENGINECFG_ENGINE,
                           CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, static_cast<void*>(&handle));
  return {configuration,
          notes_of<cudnnBackendNumericalNote_t>(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                CUDNN_TYPE_NUMERICAL_NOTE),
          notes_of<cudnnBackendBehaviorNote_t>(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                                               CUDNN_TYPE_BEHAVIOR_NOTE)};
}

}  // namespace mxrt::cuda
