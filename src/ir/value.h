#pragma once

// The vocabulary that operators are written in. Each function checks its arguments and adds
// nodes to the graph that they belong to. Axes may be negative.

#include <functional>

#include "base/error.h"
#include "base/shape.h"

namespace mxrt::ir {

class Graph;

/// A handle to one tensor of a graph under construction. A default one stands for "absent".
class Value {
 public:
  Value() = default;
  Value(Graph* graph, int id) : graph_(graph), id_(id) {}

  explicit operator bool() const { return graph_ != nullptr; }
  Graph& graph() const { return *graph_; }
  int id() const { return id_; }

  const TensorType& type() const;
  const Shape& shape() const { return type().shape; }
  DType dtype() const { return type().dtype; }
  int64_t rank() const { return std::ssize(shape()); }
  int64_t size() const { return type().size(); }
  int64_t size(int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }

 private:
  Graph* graph_ = nullptr;
  int id_ = -1;
};

using Values = InlineVector<Value, 4>;

// Sources

Value constant(Graph& graph, double number, DType dtype, const Shape& shape = {});
Value full_like(Value like, double number);
/// 0, 1, ..., count - 1 as int64.
Value iota(Graph& graph, int64_t count);
/// Fresh random numbers: uniform in [0, 1) for float32 and float64, random bits for int64.
Value random(Graph& graph, const Shape& shape, DType dtype);
/// Booleans: whether fresh float32 numbers would reach the threshold.
Value random_at_least(Graph& graph, const Shape& shape, double threshold);

// Elementwise functions. Operands broadcast, and must have one dtype, which the result has too.

/// A Value, or a number that takes the dtype of the other operands.
struct Operand {
  Operand(Value value) : value(value) {}      // NOLINT(google-explicit-constructor)
  Operand(double number) : number(number) {}  // NOLINT(google-explicit-constructor)
  Value value;
  double number = 0;
};

#define UNARY(name, ...) Value name(Value a);
#define BINARY(name, ...) Value name(Operand a, Operand b);
#define TERNARY(name, ...) Value name(Operand a, Operand b, Operand c);
#include "ir/elementwise.def"

inline Value operator-(Value a) { return negative(a); }
inline Value operator+(Operand a, Operand b) { return add(a, b); }
inline Value operator-(Operand a, Operand b) { return subtract(a, b); }
inline Value operator*(Operand a, Operand b) { return multiply(a, b); }
inline Value operator/(Operand a, Operand b) { return divide(a, b); }

Value cast(Value x, DType dtype);
/// Casts the half types to float32.
inline Value widen(Value x) { return cast(x, widened(x.dtype())); }

// Rearrangement

Value reshape(Value x, const Shape& shape);
/// Axis i of the result is axis order[i] of x.
Value transpose(Value x, const Ints& order);
Value swap_axes(Value x, int64_t first, int64_t second);
Value broadcast_to(Value x, const Shape& shape);
Value expand_dims(Value x, int64_t axis);
/// Removes the given axes, which must have size 1.
Value squeeze(Value x, const Ints& axes);
/// Shapes a vector so that it broadcasts along `axis` of an array of the given rank.
Value along_axis(Value vector, int64_t axis, int64_t rank);
/// Takes shape[i] elements on each axis, from start[i] in steps of step[i], which may be negative.
Value slice(Value x, const Ints& start, const Ints& step, const Shape& shape);
Value slice_axis(Value x, int64_t axis, int64_t begin, int64_t end);
/// The reverse of `slice`: an array of the given shape that holds x there, and zeros elsewhere.
Value embed(Value x, const Ints& start, const Ints& step, const Shape& shape);
/// `base` with the region that starts at `start` replaced by x.
Value overwrite(Value base, Value x, const Ints& start, const Ints& step);
Value pad(Value x, const Ints& before, const Ints& after, double fill = 0);
Value concat(const Values& parts, int64_t axis);

// Reductions. The reduced axes stay, with size 1.

enum class Reducer : uint8_t { kSum, kProduct, kMax, kMin };

Value reduce(Reducer reducer, Value x, const Ints& axes);
inline Value sum(Value x, const Ints& axes) { return reduce(Reducer::kSum, x, axes); }
Value mean(Value x, const Ints& axes);
/// Sums over the axes along which `shape` was broadcast to give the shape of x.
Value sum_to(Value x, const Shape& shape);
/// The int64 position of the first largest (kMax) or smallest (kMin) element, or of the first NaN.
Value arg_reduce(Reducer reducer, Value x, int64_t axis);
/// The int64 positions that sort x stably along the axis. NaN counts as the largest.
Value arg_sort(Value x, int64_t axis, bool descending);
/// The sum of each element and those before it along the axis.
Value cumulative_sum(Value x, int64_t axis);

// Indexing. An index outside [0, size) is an error, raised where the result is read.

/// Replaces `axis` by the axes of `indices`, as numpy.take does.
Value take(Value x, Value indices, int64_t axis);
/// As numpy.take_along_axis: `indices` has the rank of x and broadcasts on the other axes.
Value take_along(Value x, Value indices, int64_t axis);
enum class Combine : uint8_t { kReplace, kAdd };
/// `base` with `updates` put where `take` would read them. Of repeated indices the last wins.
Value put(Value base, Value indices, Value updates, int64_t axis, Combine combine);
/// `base` with `updates` put where `take_along` would read them.
Value put_along(Value base, Value indices, Value updates, int64_t axis, Combine combine);

// Heavy primitives. Images have axes (batch, channels, spatial...), whatever their memory layout.

/// The matrix product over the last two axes; any before them broadcast.
Value matmul(Value a, Value b, bool exact = false);
/// For a product that is only a step of some other formula, and that the program has not named. It
/// and its gradients use every bit of float32 operands.
inline Value exact_matmul(Value a, Value b) { return matmul(a, b, true); }

/// A window sliding over the spatial axes. Every member has one entry for each of them.
struct Window {
  Ints size;
  Ints stride;
  Ints dilation;
  Ints padding;  // before the first element; the output's size decides how far it goes after

  bool operator==(const Window&) const = default;
};

/// Throws unless its entries are sensible in number and size.
void check_window(const Window& window);

/// `weight` has axes (filters, channels / groups, window...). Padding is symmetric.
Value convolution(Value x, Value weight, const Window& window, int64_t groups);
/// The adjoint of `convolution` in x, which has shape `x_shape`: a transposed convolution.
Value convolution_data_gradient(Value gradient, Value weight, const Window& window, int64_t groups,
                                const Shape& x_shape);
Value convolution_weight_gradient(Value x, Value gradient, const Window& window, int64_t groups);
/// The maximum or sum of what lies inside x under each window.
Value pool(Reducer reducer, Value x, const Window& window, const Shape& spatial_shape);

// Gradients

/// Given the inputs, the result and its gradient, returns the gradients of the first few inputs.
/// Graphs get copied, so a rule must not capture a Value: what it needs comes in `inputs`.
using GradientRule = std::function<Values(const Values& inputs, Value result, Value gradient)>;

/// `result`, but differentiated by `rule` instead of through the way it was computed.
Value with_gradient(Value result, const Values& inputs, GradientRule rule);
Value stop_gradient(Value x);

enum class Idiom : uint8_t {
  /// (scores), and perhaps int64 lengths with the other axes. Over the last axis, as is the next.
  kSoftmax,
  /// (scores)
  kLogSoftmax,
  /// (x, the Random node that chooses for each element)
  kDropout,
};
/// `result`, marked for rewrites as the idiom of these inputs. Its gradient is unchanged.
Value mark(Idiom idiom, Value result, const Values& inputs);

}  // namespace mxrt::ir
