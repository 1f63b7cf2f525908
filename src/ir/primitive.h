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
  /// It must repeat the dropout of an Attention in a half type. A back end whose library makes its
  /// own draws there cannot do so, and refuses the node.
  bool repeats_attention = false;
  bool operator==(const Random&) const = default;
};

/// Every operand has the result's shape and dtype.
struct Elementwise {
  Fn fn;
  bool operator==(const Elementwise&) const = default;
};
struct Cast {
  /// Mixed precision has added it, and the program has not asked for it. So its rounding may go.
  bool is_implicit = false;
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

/// (a, b), with the same leading axes. The compiler may give a product of half types a float32
/// result.
struct MatMul {
  /// A device may not shorten float32 operands, as TF32 does.
  bool exact = false;
  bool operator==(const MatMul&) const = default;
};
/// (x, weight)
struct Convolution {
  Window window;
  int64_t groups;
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
/// See recurrence.h. Its results are the hidden state after each step, the last states, and for
/// training a reserve space, where a kernel keeps what the gradient needs.
struct Recurrence {
  Cell cell;
  bool keeps_reserve;
  bool operator==(const Recurrence&) const = default;
};
/// (the Recurrence's operands, its results, the gradients of those but the reserve space). It has a
/// result for each of those operands.
struct RecurrenceGradient {
  Cell cell;
  bool operator==(const RecurrenceGradient&) const = default;
};
/// (query, key, value, int64 lengths). See attention.h, whose `attend` gives it its gradient. In a
/// half type it has a second result, where a kernel may keep a float32 statistic of each softmax.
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
/// (the Attention's operands, the gradient of its first result, and in a half type its results).
/// It gives the gradients of the query, the key and the value.
struct AttentionGradient {
  Attention forward;
  bool operator==(const AttentionGradient&) const = default;
};
/// One result of a node that has several. That node is no tensor itself, and nothing else reads it.
struct Result {
  int index;
  bool operator==(const Result&) const = default;
};
/// A product and the nodes after it, which a back end has claimed for one kernel.
struct Fused {
  /// Its inputs are the operands. The product comes next, and reads the first two.
  std::shared_ptr<const Graph> body;
  bool operator==(const Fused& other) const;
};
struct Routine;
/// See host.h.
struct Host {
  /// Takes the memory of each operand, then that of the result.
  using Function = std::function<void(std::span<std::byte* const>)>;
  std::shared_ptr<const Function> function;
  /// If there is one, a device runs it in place of the function.
  std::shared_ptr<const Routine> routine{};
  bool operator==(const Host&) const = default;
};

/// (result, inputs...). Yields `result`; without a rule, nothing flows back.
struct CustomGradient {
  std::shared_ptr<const GradientRule> rule;
  bool operator==(const CustomGradient&) const = default;
};
/// (result, the idiom's inputs). Yields `result`, and tells rewrites what that is.
struct Mark {
  Idiom idiom;
  bool operator==(const Mark&) const = default;
};

using Primitive =
    std::variant<Input, Constant, Argument, Iota, Random, Elementwise, Cast, Reshape, Transpose,
                 Broadcast, Slice, Overwrite, Concat, Reduce, ArgReduce, ArgSort, Scan, Gather,
                 Scatter, MatMul, Convolution, ConvolutionDataGradient, ConvolutionWeightGradient,
                 Pool, PoolGradient, Recurrence, RecurrenceGradient, Attention, AttentionGradient,
                 Result, Fused, Host, CustomGradient, Mark>;

template <class... Kinds>
bool is(const Primitive& primitive) {
  return (std::holds_alternative<Kinds>(primitive) || ...);
}

// Kinds of primitives, for visits that must leave none out.

template <class T, class... Kinds>
concept OneOf = (std::same_as<T, Kinds> || ...);
/// The result is the operand's memory, read another way.
template <class T>
concept Viewing = OneOf<T, Reshape, Transpose, Broadcast, Slice>;
template <class T>
concept Convolving = OneOf<T, Convolution, ConvolutionDataGradient, ConvolutionWeightGradient>;
template <class T>
concept Pooling = OneOf<T, Pool, PoolGradient>;
template <class T>
concept Recurring = OneOf<T, Recurrence, RecurrenceGradient>;
template <class T>
concept Attending = OneOf<T, Attention, AttentionGradient>;
/// It has a decomposition into lighter primitives, so a back end may decline it.
template <class T>
concept Heavy =
    OneOf<T, ArgReduce, MatMul> || Convolving<T> || Pooling<T> || Recurring<T> || Attending<T>;
template <class T>
concept Light = !Heavy<T>;
/// The compiler drops it, or makes it a view or part of a loop. A Fused step goes by its product.
template <class T>
concept NeverAStep = Viewing<T> || OneOf<T, Input, Constant, Argument, Elementwise, Cast, Overwrite,
                                         Concat, Reduce, Result, Fused, CustomGradient, Mark>;

/// Calls the one of `cases` that suits the primitive. Without one for every kind it does not
/// compile.
template <class... Cases>
decltype(auto) match_kind(const Primitive& primitive, Cases... cases) {
  struct All : Cases... {
    using Cases::operator()...;
  };
  return std::visit(All{cases...}, primitive);
}

inline bool is_view(const Primitive& primitive) {
  return is<Reshape, Transpose, Broadcast, Slice>(primitive);
}
inline bool is_heavy(const Primitive& primitive) {
  return std::visit([]<class T>(const T&) { return Heavy<T>; }, primitive);
}
inline bool has_several_results(const Primitive& primitive) {
  return is<Recurrence, RecurrenceGradient, Attention, AttentionGradient>(primitive);
}

}  // namespace mxrt::ir
