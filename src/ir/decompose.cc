#include "ir/decompose.h"

#include <algorithm>
#include <limits>

#include "ir/attention.h"
#include "ir/gradient.h"
#include "ir/integers.h"
#include "ir/recurrence.h"

namespace mxrt::ir {
namespace {

/// For each position in the window, in row-major order, what it sees of x at each output position.
Values window_taps(Value x, const Window& window, const Shape& output, double fill) {
  const int64_t axes = std::ssize(window.size);
  Ints before(x.rank(), 0);
  Ints after(x.rank(), 0);
  Ints step(x.rank(), 1);
  Shape shape = output;
  shape[1] = x.size(1);
  for (int64_t i = 0; i < axes; ++i) {
    const int64_t reach =
        (output[i + 2] - 1) * window.stride[i] + (window.size[i] - 1) * window.dilation[i] + 1;
    before[i + 2] = window.padding[i];
    after[i + 2] = std::max<int64_t>(reach - window.padding[i] - x.size(i + 2), 0);
    step[i + 2] = window.stride[i];
  }
  const Value padded = pad(x, before, after, fill);
  const Ints tap_strides = row_major_strides(window.size);
  Values taps;
  for (int64_t tap = 0; tap < element_count(window.size); ++tap) {
    Ints start(x.rank(), 0);
    for (int64_t i = 0; i < axes; ++i)
      start[i + 2] = tap / tap_strides[i] % window.size[i] * window.dilation[i];
    taps.push_back(slice(padded, start, step, shape));
  }
  return taps;
}

Value convolve(Value x, Value weight, const Window& window, int64_t groups, const Shape& output) {
  Values taps = window_taps(x, window, output, 0);
  for (Value& tap : taps) tap = expand_dims(tap, 2);
  const int64_t depth = weight.size() / weight.size(0);
  const int64_t positions = element_count(output, 2, std::ssize(output));
  const Value im2col = reshape(concat(taps, 2), {x.size(0), groups, depth, positions});
  return reshape(matmul(reshape(weight, {groups, weight.size(0) / groups, depth}), im2col), output);
}

/// Applies the adjoint of `linear`, whose operand has the given type, to `gradient`.
Value adjoint(const TensorType& type, Value gradient, const std::function<Value(Value)>& linear) {
  // Builders look through views, but never through this node.
  const Value operand = stop_gradient(constant(gradient.graph(), 0, type.dtype, type.shape));
  return gradients({linear(operand)}, {gradient}, {operand})[0];
}

Value fold(Reducer reducer, const Values& taps) {
  Value total = taps[0];
  for (size_t i = 1; i < taps.size(); ++i) {
    total = reducer == Reducer::kMax ? maximum(total, taps[i]) : total + taps[i];
  }
  return total;
}

constexpr double kBelowAll = -std::numeric_limits<double>::infinity();

Value decompose_pool_gradient(const PoolGradient& pool, const TensorType& type, const Values& in) {
  const Shape& output = in[0].shape();
  Values chosen;
  if (pool.reducer == Reducer::kMax) {
    Value unclaimed = full_like(in[0], 1);
    // The padding must not tie with a window of -inf.
    const double fill = is_float(type.dtype) ? std::numeric_limits<double>::quiet_NaN() : kBelowAll;
    for (const Value tap : window_taps(in[1], pool.window, output, fill)) {
      chosen.push_back(logical_and(unclaimed, equal(tap, in[2])));
      unclaimed = unclaimed - chosen.back();
    }
  }
  return adjoint(type, in[0], [&](Value x) {
    Values taps = window_taps(x, pool.window, output, 0);
    for (size_t i = 0; i < chosen.size(); ++i) taps[i] = select(chosen[i], taps[i], 0);
    return fold(Reducer::kSum, taps);
  });
}

/// The least position at which the extreme stands. If there is a NaN, the extreme is NaN.
Value first_extreme(Reducer reducer, Value x) {
  const Value found = logical_or(equal(x, reduce(reducer, x, {1})), is_nan(x));
  const Value positions = along_axis(iota(x.graph(), x.size(1)), 1, 3);
  return reduce(Reducer::kMin,
                select(cast(found, DType::kInt64), positions, static_cast<double>(x.size(1))), {1});
}

Values decompose_fused(const Graph& body, const Values& in) {
  const int product = body.input_count();
  Copier copier(body, in[0].graph());
  for (int id = 0; id < product; ++id) copier.bind(id, in[id]);
  copier.bind(product, decompose(body[product], copier.operands(product))[0]);
  return copier.provide(body.outputs());
}

}  // namespace

Value widen_operand(Value x) {
  return is_half(x.dtype()) ? x.graph().add(Cast{}, {x}, {x.shape(), DType::kFloat32}) : x;
}

Values decompose(const Node& node, const Values& operands) {
  const Values& in = operands;
  const Shape& shape = node.type.shape;
  if (is_half(in[0].dtype()) && !has_several_results(node.primitive) &&
      !is<ArgReduce, Fused>(node.primitive)) {
    Values wide;
    for (const Value operand : in) wide.push_back(widen_operand(operand));
    return {
        cast(in[0].graph().add(node.primitive, wide, {shape, DType::kFloat32}), node.type.dtype)};
  }
  if (is_integer_product(node, in[0].dtype()) && !is<Fused>(node.primitive)) {
    // Libraries multiply float64, which holds these sums exactly.
    const Values wide{cast(in[0], DType::kFloat64), cast(in[1], DType::kFloat64)};
    return {cast(in[0].graph().add(node.primitive, wide, {shape, DType::kFloat64}), DType::kInt32)};
  }
  return match_kind(
      node.primitive,
      [&](const ArgReduce& arg) { return Values{first_extreme(arg.reducer, in[0])}; },
      [&](const MatMul&) {
        return Values{reshape(sum(expand_dims(in[0], -1) * expand_dims(in[1], -3), {-2}), shape)};
      },
      [&](const Convolution& c) {
        return Values{convolve(in[0], in[1], c.window, c.groups, shape)};
      },
      [&](const ConvolutionDataGradient& c) {
        return Values{adjoint(node.type, in[0], [&](Value x) {
          return convolve(x, in[1], c.window, c.groups, in[0].shape());
        })};
      },
      [&](const ConvolutionWeightGradient& c) {
        return Values{adjoint(node.type, in[1], [&](Value weight) {
          return convolve(in[0], weight, c.window, c.groups, in[1].shape());
        })};
      },
      [&](const Pool& pool) {
        const double fill = pool.reducer == Reducer::kMax ? kBelowAll : 0;
        return Values{fold(pool.reducer, window_taps(in[0], pool.window, shape, fill))};
      },
      [&](const PoolGradient& pool) {
        return Values{decompose_pool_gradient(pool, node.type, in)};
      },
      [&](const Recurring auto&) { return decompose_recurrence(node.primitive, in); },
      [&](const Attending auto&) { return decompose_attention(node.primitive, in); },
      [&](const Fused& fused) { return decompose_fused(*fused.body, in); },
      [](const Light auto&) -> Values { fail("only a heavy node has a decomposition"); });
}

}  // namespace mxrt::ir
