#pragma once

#include <bit>
#include <memory>
#include <span>
#include <variant>

#include "ir/value.h"

namespace mxrt::ir {

enum class Fn : uint8_t {
#define UNARY(name, ...) name,
#define BINARY(name, ...) name,
#define TERNARY(name, ...) name,
#include "ir/elementwise.def"
};

// What a node computes. Its own type holds the result's shape, so no primitive repeats that.

struct Input {
  bool operator==(const Input&) const = default;
};
struct Constant {
  double number;
  bool operator==(const Constant& other) const {
    return std::bit_cast<uint64_t>(number) == std::bit_cast<uint64_t>(other.number);
  }
};
/// A number given anew with each call, so that changing it needs no new plan.
struct Argument {
  int slot;
  bool operator==(const Argument&) const = default;
};
struct Iota {
  bool operator==(const Iota&) const = default;
};
/// As bool, it says whether each float32 number reaches the threshold.
struct Random {
  int stream;
  double threshold = 0;
  /// It stands for what an Attention of a half type has dropped, which a library may have chosen.
  bool repeats_attention = false;
  bool operator==(const Random&) const = default;
};

/// Every operand has the result's shape and dtype.
struct Elementwise {
  Fn fn;
  bool operator==(const Elementwise&) const = default;
};
struct Cast {
  bool operator==(const Cast&) const = default;
};

struct Reshape {
  bool operator==(const Reshape&) const = default;
};
struct Transpose {
  Ints order;
  bool operator==(const Transpose&) const = default;
};
/// Keeps the rank.
struct Broadcast {
  bool operator==(const Broadcast&) const = default;
};
struct Slice {
  Ints start;
  Ints step;
  bool operator==(const Slice&) const = default;
};
/// (base, x)
struct Overwrite {
  Ints start;
  Ints step;
  bool operator==(const Overwrite&) const = default;
};
struct Concat {
  int64_t axis;
  bool operator==(const Concat&) const = default;
};

/// Over the axes on which the result has size 1.
struct Reduce {
  Reducer reducer;
  bool operator==(const Reduce&) const = default;
};

// The next five work along the middle axis of arrays of rank 3.

struct ArgReduce {
  Reducer reducer;
  bool operator==(const ArgReduce&) const = default;
};
struct ArgSort {
  bool descending;
  bool operator==(const ArgSort&) const = default;
};
/// Running sums, each of which includes its own element.
struct Scan {
  bool operator==(const Scan&) const = default;
};
/// (x, indices): result[i, j, k] = x[i, indices[i, j, k], k]
struct Gather {
  /// The way in which the indices are computed shows that none is out of range.
  bool in_range = false;
  bool operator==(const Gather&) const = default;
};
/// (base, indices, updates): result[i, indices[i, j, k], k] combines with updates[i, j, k]
struct Scatter {
  Combine combine;
  bool in_range = false;
  bool operator==(const Scatter&) const = default;
};

/// What the compiler folds into a product, in this order. Absent while differentiating.
struct Epilogue {
  bool bias = false;
  bool residual = false;
  bool relu = false;
  /// If positive, the ReLU gives no more than this. Only the CPU is asked for it.
  float ceiling = 0;
  bool operator==(const Epilogue&) const = default;
};
/// (a, b), with the same leading axes, then the epilogue's bias and residual. The compiler may give
/// a product of half types a float32 result.
struct MatMul {
  Epilogue epilogue;
  /// A device may not shorten float32 operands, as TF32 does.
  bool exact = false;
  bool operator==(const MatMul&) const = default;
};
/// (x, weight), then the epilogue's bias and residual.
struct Convolution {
  Window window;
  int64_t groups;
  Epilogue epilogue;
  bool operator==(const Convolution&) const = default;
};
/// (gradient, weight)
struct ConvolutionDataGradient {
  Window window;
  int64_t groups;
  bool operator==(const ConvolutionDataGradient&) const = default;
};
/// (x, gradient)
struct ConvolutionWeightGradient {
  Window window;
  int64_t groups;
  bool operator==(const ConvolutionWeightGradient&) const = default;
};
struct Pool {
  Reducer reducer;
  Window window;
  bool operator==(const Pool&) const = default;
};
/// (gradient), and for kMax also (x, result). The first of equal maxima takes the gradient.
struct PoolGradient {
  Reducer reducer;
  Window window;
  bool operator==(const PoolGradient&) const = default;
};

enum class Cell : uint8_t { kRelu, kTanh, kLstm, kGru };
/// See recurrence.h. Its results are packed into one vector. `recur` gives it its gradient.
struct Recurrence {
  Cell cell;
  bool keeps_reserve;
  bool operator==(const Recurrence&) const = default;
};
/// (the Recurrence's operands, its result with notes, the gradient of that without them). The
/// operands' gradients are packed into one vector.
struct RecurrenceGradient {
  Cell cell;
  /// If not, a kernel may leave the input's part unwritten.
  bool of_input = true;
  bool operator==(const RecurrenceGradient&) const = default;
};

/// (query, key, value, int64 lengths). See attention.h, whose `attend` gives it its gradient. The
/// result is flat. In a half type, room follows it for a kernel's notes: four bytes for each query
/// of each head.
struct Attention {
  /// Query i sees no key past i.
  bool causal;
  double scale;
  /// The chance that a probability is dropped. The draws are those of a Random node of this stream
  /// with axes (batch, heads, queries, keys), or else a library's own in both directions.
  double dropout;
  int stream;
  bool operator==(const Attention&) const = default;
};
/// (the Attention's operands, the gradient of its result without notes, its result). The first
/// three's gradients are packed into one vector.
struct AttentionGradient {
  Attention forward;
  bool operator==(const AttentionGradient&) const = default;
};

/// See host.h.
struct Host {
  /// Takes the memory of each operand, then that of the result.
  using Function = std::function<void(std::span<std::byte* const>)>;
  std::shared_ptr<const Function> function;
  bool operator==(const Host&) const = default;
};

/// (result, inputs...). Yields `result`; without a rule, nothing flows back.
struct CustomGradient {
  std::shared_ptr<const GradientRule> rule;
  bool operator==(const CustomGradient&) const = default;
};

using Primitive =
    std::variant<Input, Constant, Argument, Iota, Random, Elementwise, Cast, Reshape, Transpose,
                 Broadcast, Slice, Overwrite, Concat, Reduce, ArgReduce, ArgSort, Scan, Gather,
                 Scatter, MatMul, Convolution, ConvolutionDataGradient, ConvolutionWeightGradient,
                 Pool, PoolGradient, Recurrence, RecurrenceGradient, Attention, AttentionGradient,
                 Host, CustomGradient>;

template <class... Kinds>
bool is(const Primitive& primitive) {
  return (std::holds_alternative<Kinds>(primitive) || ...);
}

/// Whether the result is its operand's memory, read another way.
inline bool is_view(const Primitive& primitive) {
  return is<Reshape, Transpose, Broadcast, Slice>(primitive);
}

}  // namespace mxrt::ir
