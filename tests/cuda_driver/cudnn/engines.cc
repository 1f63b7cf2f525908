#include "cudnn/engines.h"

#include "machine/context.h"
#include "settings.h"

namespace stand_in {
namespace {

enum Index : uint8_t {
  kRuntimeCompiled,
  kDownConverting,
  kReducedPrecision,
  kWinograd,
  kUnbuildable,
  kUnrunnable,
  kTensorCore,
  kNondeterministic,
  kPlain,
};

// Of the versions that have been tried, only these offer attention for dynamic sizes.
bool plans_dynamic_sizes() { return cudnnGetVersion() >= 91900 && cudnnGetVersion() < 92100; }

}  // namespace

const Engine& engine_at(int64_t index) {
  static const auto* engines = new std::vector<Engine>{
      {{}, {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}, {}},
      {{CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS},
       {},
       {.inputs = Float::kBfloat}},
      {{CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION},
       {},
       {.sums = Float::kBfloat},
       true,
       true,
       60},
      {{CUDNN_NUMERICAL_NOTE_WINOGRAD, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4},
       {},
       {.sums = Float::kTf32},
       true,
       true,
       60},
      {{}, {}, {}, false},
      {{}, {}, {}, true, false},
      {{CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {}, {.inputs = Float::kTf32}},
      {{CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}, {}, {}, true, true, 80},
      {{}, {CUDNN_BEHAVIOR_NOTE_SUPPORTS_CUDA_GRAPH_NATIVE_API}, {}},
  };
  require_parameter(index >= 0 && index < std::ssize(*engines), "there is no such engine");
  return (*engines)[index];
}

std::vector<int64_t> offered_engines(const Graph& graph, cudnnBackendHeurMode_t mode) {
  if (settings::no_engines() || (graph.is_fused() && settings::no_fused_engines()) ||
      (graph.has_dynamic_sizes() && !plans_dynamic_sizes()))
    return {};
  std::vector<int64_t> offered{
      kRuntimeCompiled,  kDownConverting, kReducedPrecision, kWinograd, kTensorCore,
      kNondeterministic, kPlain};
  if (graph.data_type() == Float::kDouble) offered = {kNondeterministic, kPlain};
  if (mode == CUDNN_HEUR_MODE_FALLBACK) offered = {kPlain};
  if (!graph.is_convolution()) offered = {kRuntimeCompiled};
  if (current().unlucky) offered.insert(offered.begin(), {kUnbuildable, kUnrunnable});
  return offered;
}

}  // namespace stand_in
