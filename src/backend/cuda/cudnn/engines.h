#pragma once

// The engines that cuDNN's heuristics offer for a graph.

#include <algorithm>

#include "backend/cuda/cudnn/graph.h"

namespace mxrt::cuda {

/// An engine with its settings, and what cuDNN says of it.
struct Engine {
  Descriptor configuration;
  std::vector<cudnnBackendNumericalNote_t> numerical_notes;
  std::vector<cudnnBackendBehaviorNote_t> behavior_notes;

  bool has(cudnnBackendNumericalNote_t note) const {
    return std::ranges::count(numerical_notes, note) > 0;
  }
  bool has(cudnnBackendBehaviorNote_t note) const {
    return std::ranges::count(behavior_notes, note) > 0;
  }
};

/// Best first.
std::vector<Descriptor> offered_configurations(const Descriptor& graph,
                                               cudnnBackendHeurMode_t mode);
Engine engine_of(const Descriptor& configuration);

}  // namespace mxrt::cuda
