#pragma once

// Attention as the graph of operations that cuDNN recognises, and turns into a fused kernel.

#include "backend/cuda/cudnn/graph.h"

namespace mxrt::cuda {

struct AttentionProblem {
  bool backward;
  /// The gradient of the query is otherwise summed in no fixed order, and no note says so.
  bool deterministic;
  bool causal;
  double dropout;
  DType dtype;
  int64_t batch, queries, keys, heads, depth;
  /// Empty if there is none.
  Shape bias;
};

/// The tensors that a graph may have in memory.
enum class Slot : uint8_t {
  // With axes (batch, time, heads, depth), in the problem's dtype.
  kQuery,
  kKey,
  kValue,
  kResult,
  kGradient,
  kToQuery,
  kToKey,
  kToValue,
  // In the problem's dtype.
  kBias,
  // float32. For each query of each head: the logarithm of its softmax's divisor, and a temporary.
  kStatistics,
  kRowSums,
  // float32, the size of the query, and zero to begin with.
  kQuerySums,
  // int32, for each example.
  kQueryLengths,
  kKeyLengths,
  // One int64 each.
  kSeed,
  kOffset,
  // One float32 each, on the host.
  kScale,
  kKeptRate,
  kKeptFactor,
  kPaddingScore,
  kFutureScore,
  kCount,
};

struct AttentionGraph {
  std::vector<Descriptor> operations;
  /// The nth is the tensor with id n + 1.
  std::vector<Slot> slots;
};

AttentionGraph describe_attention(const AttentionProblem& problem);

}  // namespace mxrt::cuda
