// The engines that heuristics offer. Each does what its notes admit to, and the plain one is last,
// so a caller that ignores the notes is found out.
#pragma once

#include <cstdint>
#include <vector>

#include "cudnn/graph.h"

namespace stand_in {

struct Engine {
  std::vector<cudnnBackendNumericalNote_t> numerical_notes;
  std::vector<cudnnBackendBehaviorNote_t> behavior_notes;
  Precision precision;
  bool builds = true;  // cuDNN too may offer an engine for which it then builds no plan
  bool runs = true;    // or a plan that then does not execute
  double microseconds = 100;
};

const Engine& engine_at(int64_t index);
std::vector<int64_t> offered_engines(const Graph& graph, cudnnBackendHeurMode_t mode);

}  // namespace stand_in
