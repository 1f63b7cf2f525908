#include "ir/gradient.h"

#include <algorithm>
#include <utility>

#include "ir/attention.h"
#include "ir/decompose.h"
#include "ir/match.h"
#include "ir/recurrence.h"
#include "ir/rounding.h"
#include "ir/special.h"

namespace mxrt::ir {
namespace {

bool is_zero(Value value) { return match::matches(match::number(0), value); }

/// Given a node's operands `in`, its result y and y's gradient g, each overload returns the
/// gradients of the first few operands. Those that nobody needs are dropped as dead code.
struct Rules {
  Values in;
  Value y;
  Value g;
  /// For a node with several results, in place of g: the gradient of each.
  Values each_g{};

  Values operator()(const Elementwise& primitive) const {
    const Fn fn = primitive.fn;
    const bool is_one_step =
        is_exact(fn) || fn == Fn::add || fn == Fn::subtract || fn == Fn::multiply;
    if (!is_half(y.dtype()) || is_one_step) return from_table(fn);
    // A half type would round every step of the rule, and might overflow on the way.
    Rules wide{in, widen(y), widen(g)};
    for (Value& operand : wide.in) operand = widen(operand);
    Values sent = wide.from_table(fn);
    for (Value& gradient : sent) gradient = gradient ? cast(gradient, y.dtype()) : gradient;
    return sent;
  }
  Values from_table(Fn fn) const {
    const Value none;
    const Value a = in[0];
    const Value b = in.size() > 1 ? in[1] : none;
    switch (fn) {
#define UNARY(name, domain, value, ...) \
  case Fn::name:                        \
    return {__VA_ARGS__};
#define BINARY UNARY
#define TERNARY UNARY
#include "ir/elementwise.def"
    }
    return {};
  }
  Values operator()(const Cast& primitive) const {
    const Value result = cast(g, in[0].dtype());
    // `cast` may have found a way without rounding.
    if (!primitive.is_implicit || result.id() < g.id()) return {result};
    return {g.graph().add(primitive, {g}, TensorType(result.type()))};
  }
  Values operator()(const Reshape& /*unused*/) const { return {reshape(g, in[0].shape())}; }
  Values operator()(const Broadcast& /*unused*/) const { return {sum_to(g, in[0].shape())}; }
  Values operator()(const Transpose& primitive) const {
    Ints inverse(g.rank());
    for (int64_t axis = 0; axis < g.rank(); ++axis) inverse[primitive.order[axis]] = axis;
    return {transpose(g, inverse)};
  }
  Values operator()(const Slice& region) const {
    return {embed(g, region.start, region.step, in[0].shape())};
  }
  Values operator()(const Overwrite& region) const {
    return {overwrite(g, full_like(in[1], 0), region.start, region.step),
            slice(g, region.start, region.step, in[1].shape())};
  }
  Values operator()(const Concat& primitive) const {
    Values parts;
    int64_t end = 0;
    for (const Value part : in) {
      const int64_t begin = std::exchange(end, end + part.size(primitive.axis));
      parts.push_back(slice_axis(g, primitive.axis, begin, end));
    }
    return parts;
  }
  Values operator()(const Reduce& primitive) const {
    const Value x = in[0];
    if (primitive.reducer == Reducer::kSum) return {broadcast_to(g, x.shape())};
    if (primitive.reducer != Reducer::kProduct) return {g * equal(x, y)};
    // y / x is the product of the others, except where x is zero.
    const Value zero = equal(x, 0);
    const Value nonzero = select(zero, 1, x);
    const Value rest = x.graph().add(primitive, {nonzero}, y.type());
    return {g * select(zero, rest * equal(sum_to(zero, y.shape()), 1), y / nonzero)};
  }
  Values operator()(const Gather& /*unused*/) const {
    return {put_along(full_like(in[0], 0), in[1], g, 1, Combine::kAdd)};
  }
  Values operator()(const Scatter& primitive) const {
    const bool adds = primitive.combine == Combine::kAdd;
    return {adds ? g : put_along(g, in[1], full_like(in[2], 0), 1, Combine::kReplace), Value(),
            take_along(g, in[1], 1)};
  }
  Values operator()(const Scan& /*unused*/) const {
    const auto reversed = [](Value x) {
      return x.size() == 0 ? x : slice(x, {0, x.size(1) - 1, 0}, {1, -1, 1}, x.shape());
    };
    return {reversed(cumulative_sum(reversed(g), 1))};
  }
  Values operator()(const MatMul& product) const {
    const auto flip = [](Value matrix) { return swap_axes(matrix, -1, -2); };
    // A transposed operand gets its gradient transposed too, so that the two cancel.
    const auto product_for = [&](Value operand, Value left, Value right) {
      return is<Transpose>(node_of(operand).primitive)
                 ? flip(matmul(flip(right), flip(left), product.exact))
                 : matmul(left, right, product.exact);
    };
    return {product_for(in[0], g, flip(in[1])), product_for(in[1], flip(in[0]), g)};
  }
  Values operator()(const Convolution& c) const {
    return {convolution_data_gradient(g, in[1], c.window, c.groups, in[0].shape()),
            convolution_weight_gradient(in[0], g, c.window, c.groups)};
  }
  Values operator()(const ConvolutionDataGradient& c) const {
    return {convolution(g, in[1], c.window, c.groups),
            convolution_weight_gradient(g, in[0], c.window, c.groups)};
  }
  Values operator()(const ConvolutionWeightGradient& c) const {
    return {convolution_data_gradient(in[1], g, c.window, c.groups, in[0].shape()),
            convolution(in[0], g, c.window, c.groups)};
  }
  Values operator()(const Pool& primitive) const {
    const Values operands = primitive.reducer == Reducer::kMax ? Values{g, in[0], y} : Values{g};
    return {
        g.graph().add(PoolGradient{primitive.reducer, primitive.window}, operands, in[0].type())};
  }
  Values operator()(const PoolGradient& /*unused*/) const {
    Values operands = in;
    operands[0] = stop_gradient(in[0]);  // a node of its own, in case in[0] feeds the others too
    return gradients(decompose(node_of(y), operands), {g}, {operands[0]});
  }
  Values operator()(const Recurrence& recurrence) const {
    return differentiate_recurrence(recurrence, in, y.graph().values(y.graph().results_of(y.id())),
                                    each_g);
  }
  template <OneOf<RecurrenceGradient, AttentionGradient> Gradient>
  Values operator()(const Gradient& primitive) const {
    Values operands;
    for (const Value operand : in) operands.push_back(stop_gradient(operand));  // as above
    const Values plain = Attending<Gradient> ? decompose_attention(primitive, operands, true)
                                             : decompose_recurrence(primitive, operands);
    Values sent = gradients(plain, each_g, operands);
    // The decomposition reads nothing that the forward kernel has kept.
    std::ranges::replace_if(sent, is_zero, Value());
    return sent;
  }
  Values operator()(const Mark& /*unused*/) const { return {g}; }
  Values operator()(const CustomGradient& primitive) const {
    if (!primitive.rule) return {};
    Values result = (*primitive.rule)({in.begin() + 1, in.end()}, y, g);
    result.insert(result.begin(), Value());
    return result;
  }
  /// Attention has a rule around it, a Result's gradient is taken up by its node, and Fused nodes
  /// come after differentiation. The others are constant almost everywhere.
  Values operator()(const OneOf<Attention, Result, Fused, ArgReduce, ArgSort, Input, Constant,
                                Argument, Iota, Random, Host> auto& /*unused*/) const {
    return {};
  }
};

/// A slice's gradient touches only its region, or cutting an array in n would cost n passes over
/// it.
Value add_gradients(Value total, Value more) {
  const auto* region = std::get_if<Overwrite>(&node_of(more).primitive);
  const Values in = more.graph().values(node_of(more).operands);
  if (region == nullptr || !is_zero(in[0])) return total + more;
  const Value part = slice(total, region->start, region->step, in[1].shape()) + in[1];
  return overwrite(total, part, region->start, region->step);
}

}  // namespace

Values gradients(const Values& results, const Values& head_gradients, const Values& sources) {
  if (sources.empty()) return {};
  Graph& graph = sources[0].graph();
  const Ids source_ids = ids_of(sources);
  const int first = *std::min_element(source_ids.begin(), source_ids.end());
  const int end = graph.size();

  std::vector<bool> depends(end - first);
  const auto depends_on_source = [&](int id) { return id >= first && depends[id - first]; };
  for (const int id : source_ids) depends[id - first] = true;
  for (int id = first; id < end; ++id) {
    const Ids& operands = graph[id].operands;
    if (std::any_of(operands.begin(), operands.end(), depends_on_source))
      depends[id - first] = true;
  }

  Values totals(end - first);
  const auto accumulate = [&](int id, Value gradient) {
    if (!gradient || !depends_on_source(id)) return;
    require(gradient.type() == graph[id].type, "a gradient of ", gradient.dtype(), " and shape ",
            gradient.shape(), " does not match its value, of ", graph[id].type.dtype, " and shape ",
            graph[id].type.shape);
    Value& total = totals[id - first];
    total = total ? add_gradients(total, gradient) : gradient;
  };
  const auto total_of = [&](Value value) {
    const Value total = totals[value.id() - first];
    return total ? total : full_like(value, 0);
  };
  const int outer_layer = graph.layer();
  for (size_t i = 0; i < results.size(); ++i) accumulate(results[i].id(), head_gradients[i]);
  for (int id = end - 1; id > first; --id) {
    const Node& node = graph[id];
    if (!totals[id - first]) continue;
    graph.set_layer(node.layer);
    // A Result only tells its node that it has a gradient.
    if (is<Result>(node.primitive) && node.operands[0] > first)
      totals[node.operands[0] - first] = graph.value(id);
    Rules rules{graph.values(node.operands), graph.value(id), totals[id - first]};
    if (has_several_results(node.primitive)) {
      for (const int result : graph.results_of(id))
        rules.each_g.push_back(total_of(graph.value(result)));
    }
    const Values sent = std::visit(rules, node.primitive);
    for (size_t i = 0; i < sent.size(); ++i) accumulate(node.operands.at(i), sent[i]);
  }

  graph.set_layer(outer_layer);
  Values found;
  for (const Value source : sources) found.push_back(total_of(source));
  return found;
}

Value with_gradient(Value result, const Values& inputs, GradientRule rule) {
  Values operands{result};
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  return result.graph().add(CustomGradient{std::make_shared<GradientRule>(std::move(rule))},
                            operands, result.type());
}

Value mark(Idiom idiom, Value result, const Values& inputs) {
  Values operands{result};
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  return result.graph().add(Mark{idiom}, operands, result.type());
}

Value stop_gradient(Value x) { return x.graph().add(CustomGradient{}, {x}, x.type()); }

}  // namespace mxrt::ir
