#include "cudnn/engines.h"

#include "settings.h"

namespace stand_in {
namespace {

enum Index : uint8_t {
  kRuntimeCompiled,
  kDownConverting,
  kReducedPrecision,
  kUnbuildable,
  kTensorCore,
  kNondeterministic,
  kPlain,
};

}  // namespace

const Engine& engine_at(int64_t index) {
  static const auto* engines = new std::vector<Engine>{
      {{}, {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}, {}},
      {{CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS},
       {},
       {.inputs = Float::kBfloat}},
      {{CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION}, {}, {.sums = Float::kBfloat}},
      {{}, {}, {}, false},
      {{CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {}, {.inputs = Float::kTf32}},
      {{CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}, {}, {}},
      {{}, {CUDNN_BEHAVIOR_NOTE_SUPPORTS_CUDA_GRAPH_NATIVE_API}, {}},
  };
  require_parameter(index >= 0 && index < std::ssize(*engines), "there is no such engine");
  return (*engines)[index];
}

std::vector<int64_t> offered_engines(const Graph& graph, cudnnBackendHeurMode_t mode) {
  if (settings::no_engines() || (graph.is_fused() && settings::no_fused_engines())) return {};
  if (!graph.is_convolution()) return {kRuntimeCompiled};
  if (mode == CUDNN_HEUR_MODE_FALLBACK) return {kPlain};
  if (graph.data_type() == Float::kDouble) return {kUnbuildable, kNondeterministic, kPlain};
  return {kRuntimeCompiled,  kDownConverting, kReducedPrecision, kUnbuildable, kTensorCore,
          kNondeterministic, kPlain};
}

}  // namespace stand_in
