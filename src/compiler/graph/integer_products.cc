// A product of dequantized values is the product of their integers, times their steps. That factor
// and the layers up to the next quantization fold into one form, which a back end may claim:
//
//   clamp(sums * scale + bias + residual * residual_scale), as float32 or rounded to 8 bits
//
// or, with a GELU, saturate(gelu(sums * scale + bias) * factor).

#include <cmath>
#include <limits>
#include <numbers>
#include <ranges>
#include <unordered_map>

#include "compiler/passes.h"
#include "ir/integers.h"
#include "ir/match.h"

namespace mxrt::compiler {
namespace {

using namespace ir;         // NOLINT(google-build-using-namespace): nearly every name is from these
using namespace ir::match;  // NOLINT(google-build-using-namespace)

/// int32 holds the sum of so many products of bytes, whatever they are.
constexpr int64_t kDeepestSum = 65536;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

Value operand_of(Value x, size_t index) { return x.graph().value(node_of(x).operands[index]); }
std::optional<double> number_of(Value x) { return number_in(x.graph(), x.id()); }

bool holds(DType byte, double number) {
  return number == std::rint(number) &&
         (byte == DType::kInt8 ? number >= -128 && number <= 127 : number >= 0 && number <= 255);
}

/// (integers - zero) * step
struct Dequantized {
  Value integers;
  /// Before broadcasting. Absent for 1.
  Value step{};
  double zero = 0;

  bool has_one_step() const { return !step || step.size() == 1; }
  Value flat_step() const {
    return step ? reshape(step, {step.size()})
                : constant(integers.graph(), 1, DType::kFloat32, {1});
  }
};

std::optional<Dequantized> as_dequantized(Value x, int depth_left = 8) {
  const Primitive& primitive = node_of(x).primitive;
  if (is<Cast>(primitive) && is_byte(operand_of(x, 0).dtype()))
    return Dequantized{operand_of(x, 0)};
  const bool scales = matches(call(Fn::multiply), x);
  const bool shifts = matches(call(Fn::subtract), x);
  if (depth_left == 0 || !(scales || shifts || is<Reshape, Transpose, Slice>(primitive)))
    return std::nullopt;
  std::optional<Dequantized> found = as_dequantized(operand_of(x, 0), depth_left - 1);
  if (!found) return found;
  if (scales || shifts) {
    if (found->step || x.dtype() != DType::kFloat32) return std::nullopt;
    if (scales) {
      found->step = x.graph().value(behind(node<Broadcast>(), x.graph(), operand_of(x, 1).id()));
      return found;
    }
    found->zero += number_of(operand_of(x, 1)).value_or(kUnbounded);
    return holds(found->integers.dtype(), found->zero) ? found : std::nullopt;
  }
  if (!found->has_one_step()) {
    const auto* turn = std::get_if<Transpose>(&primitive);
    if (turn == nullptr) return std::nullopt;
    found->step = transpose(found->step, turn->order);
  }
  found->integers =
      x.graph().add(primitive, {found->integers}, {x.shape(), found->integers.dtype()});
  return found;
}

/// A product of integers, with as much of the work after it as has been met.
class IntegerProduct {
 public:
  static std::optional<IntegerProduct> begin(const Node& node, const Values& operands);

  /// Takes in the node, which reads the result so far as operand `place`, if it can.
  /// `rounds_to_bytes` says that it is a saturation on the way to an 8-bit type.
  bool absorb(const Node& node, const Values& operands, size_t place, bool rounds_to_bytes);
  /// Takes in a GELU and the division by `step` after it, if it can.
  bool absorb_gelu(double step);
  /// Adds it to the graph. With a back end, as one node if that claims it.
  Value finish(const Backend* backend) const;

 private:
  enum class Stage : uint8_t { kSums, kLinear, kClamped, kRounded, kNarrowed };

  IntegerProduct(Node product, Value x, Value weight)
      : product_(std::move(product)), x_(x), weight_(weight), type_(product_.type) {}

  bool is_matrix() const { return is<MatMul>(product_.primitive); }
  int64_t channels() const { return product_.type.shape[1]; }
  Value number(double x) const { return constant(x_.graph(), x, DType::kFloat32, {1}); }

  /// The vector that x repeats for each pixel or row, or else nothing.
  Value by_channel(Value x) const {
    int source = -1;
    if (!matches(varying_only_along(is_matrix() ? x.rank() - 1 : 1, source), x)) return {};
    const Value vector = x.graph().value(source);
    return reshape(vector, {vector.size()});
  }

  void subtract_zero_point(double zero);
  bool rescale(Value by, bool divides);
  bool add(Value other, bool subtracts);
  bool clamp(std::optional<double> low, std::optional<double> high);
  bool absorb_function(Fn fn, const Values& operands, size_t place, bool rounds_to_bytes);
  Value build(Graph& graph, const Values& in) const;

  Node product_;
  Value x_, weight_;
  /// Of the result so far.
  TensorType type_;
  Stage stage_ = Stage::kSums;
  /// Vectors of one number, or one for each channel. The bias is int32 while the sums are.
  Value scale_, bias_;
  Value residual_, residual_scale_;
  /// 0 if there is no GELU.
  double after_gelu_ = 0;
  double low_ = -kUnbounded, high_ = kUnbounded;
};

std::optional<IntegerProduct> IntegerProduct::begin(const Node& node, const Values& operands) {
  const bool is_real = node.type.dtype == DType::kFloat32;
  const bool is_matrix = is<MatMul>(node.primitive) && node.type.shape.size() == 2;
  if (!(is_matrix || is<Convolution>(node.primitive)) ||
      !(is_real || node.type.dtype == DType::kInt32) || is_byte(operands[0].dtype()))
    return std::nullopt;
  const std::optional<Dequantized> x = as_dequantized(operands[0]);
  const std::optional<Dequantized> weight = x ? as_dequantized(operands[1]) : std::nullopt;
  if (!x || !weight || !x->has_one_step() || weight->zero != 0 ||
      weight->integers.dtype() != DType::kInt8)
    return std::nullopt;
  const int64_t channels = node.type.shape[1];
  if (!weight->has_one_step() && weight->step.size() != weight->step.size(is_matrix ? 1 : 0))
    return std::nullopt;
  if (is_real && operands[1].size() / channels > kDeepestSum) return std::nullopt;

  IntegerProduct product(node, x->integers, weight->integers);
  product.product_.type.dtype = DType::kInt32;
  if (!is_real) return product;
  product.stage_ = Stage::kLinear;
  product.scale_ = x->flat_step() * weight->flat_step();
  product.bias_ = product.number(0);
  if (x->zero != 0) product.subtract_zero_point(x->zero);
  return product;
}

/// It adds a multiple of each channel's total weight, provided that the margin holds it too.
void IntegerProduct::subtract_zero_point(double zero) {
  const Value totals =
      sum(cast(weight_, DType::kFloat32), is_matrix() ? Ints{0} : axis_range(1, weight_.rank()));
  bias_ = reshape(totals, {channels()}) * -zero * scale_;
  auto* convolution = std::get_if<Convolution>(&product_.primitive);
  if (convolution == nullptr) return;
  Ints& padding = convolution->window.padding;
  Ints margin{0, 0};
  margin.insert(margin.end(), padding.begin(), padding.end());
  x_ = pad(x_, margin, margin, zero);
  std::ranges::fill(padding, 0);
}

bool IntegerProduct::rescale(Value by, bool divides) {
  const Value factor = by_channel(by);
  if (!factor || (residual_ && factor.size() > 1)) return false;
  if (stage_ == Stage::kClamped) {
    const double number = static_cast<float>(number_of(factor).value_or(0));
    if (!std::isnormal(number) || number < 0) return false;
    for (double* bound : {&low_, &high_}) *bound = divides ? *bound / number : *bound * number;
  }
  for (Value* term : {&scale_, &bias_, &residual_scale_}) {
    if (*term) *term = divides ? *term / factor : *term * factor;
  }
  return true;
}

bool IntegerProduct::add(Value other, bool subtracts) {
  if (const Value shift = by_channel(other)) {
    if (stage_ >= Stage::kClamped) {
      // Such as a zero point.
      const double number = number_of(shift).value_or(kUnbounded);
      if (!std::isfinite(number)) return false;
      for (double* bound : {&low_, &high_}) *bound += subtracts ? -number : number;
    }
    const Value term = subtracts ? -shift : shift;
    bias_ = bias_ ? bias_ + term : term;
    return true;
  }
  if (stage_ != Stage::kLinear || residual_ || subtracts || is<Broadcast>(node_of(other).primitive))
    return false;
  const std::optional<Dequantized> found = as_dequantized(other);
  const Dequantized residual = found && found->has_one_step() ? *found : Dequantized{other};
  residual_ = reshape(residual.integers, product_.type.shape);
  residual_scale_ = residual.flat_step();
  if (residual.zero != 0) bias_ = bias_ - residual_scale_ * residual.zero;
  return true;
}

bool IntegerProduct::clamp(std::optional<double> low, std::optional<double> high) {
  if (!low || !high || !(*low <= *high)) return false;
  for (double* bound : {&low_, &high_}) *bound = std::clamp(*bound, *low, *high);
  stage_ = Stage::kClamped;
  return true;
}

bool IntegerProduct::absorb_function(Fn fn, const Values& operands, size_t place,
                                     bool rounds_to_bytes) {
  const Value other = operands.size() == 2 ? operands[1 - place] : Value();
  if (fn == Fn::add || (fn == Fn::subtract && place == 0)) return add(other, fn == Fn::subtract);
  if (stage_ != Stage::kLinear && stage_ != Stage::kClamped) return false;
  if (fn == Fn::multiply || (fn == Fn::divide && place == 0))
    return rescale(other, fn == Fn::divide);
  if (fn == Fn::relu) return clamp(0, kUnbounded);
  if (fn == Fn::maximum) return clamp(number_of(other), kUnbounded);
  if (fn == Fn::minimum) return clamp(-kUnbounded, number_of(other));
  if (!rounds_to_bytes || place != 0 || !clamp(number_of(operands[1]), number_of(operands[2])))
    return false;
  stage_ = Stage::kRounded;
  return true;
}

bool IntegerProduct::absorb(const Node& node, const Values& operands, size_t place,
                            bool rounds_to_bytes) {
  bool absorbs = false;
  if (stage_ == Stage::kNarrowed) return false;
  if (const auto* elementwise = std::get_if<Elementwise>(&node.primitive)) {
    absorbs = absorb_function(elementwise->fn, operands, place, rounds_to_bytes);
  } else if (is<Reshape>(node.primitive)) {
    // A dense layer gives the rows of its product several axes again.
    absorbs = is_matrix() && !node.type.shape.empty() && node.type.shape.back() == channels();
  } else if (is<Cast>(node.primitive) && stage_ == Stage::kRounded) {
    absorbs = true;
    stage_ = Stage::kNarrowed;
  } else if (is<Cast>(node.primitive) && stage_ == Stage::kSums &&
             node.type.dtype == DType::kFloat32) {
    absorbs = true;
    stage_ = Stage::kLinear;
    scale_ = number(1);
    bias_ = bias_ ? cast(bias_, DType::kFloat32) : number(0);
  }
  if (absorbs) type_ = node.type;
  return absorbs;
}

bool IntegerProduct::absorb_gelu(double step) {
  constexpr double kMostErrorInSteps = 0.1;
  if (stage_ != Stage::kLinear || residual_ || !(kGeluError < kMostErrorInSteps * step) ||
      !std::isnormal(static_cast<float>(1 / step)))
    return false;
  after_gelu_ = 1 / step;
  return true;
}

Value approximate_gelu(Value x) {
  const Value near = minimum(maximum(x, -kGeluReach), kGeluReach);
  const Value squared = near * near;
  Value series = full_like(x, kGeluTerms.back());
  for (const float term : kGeluTerms | std::views::reverse | std::views::drop(1))
    series = series * squared + term;
  return x * minimum(maximum(series * near + 0.5, 0), 1);
}

/// From (x, weight, scale, bias), and perhaps (residual, its scale).
Value IntegerProduct::build(Graph& graph, const Values& in) const {
  const Value sums = graph.add(product_.primitive, {in[0], in[1]}, product_.type);
  const auto per_channel = [&](Value vector) { return along_axis(vector, 1, sums.rank()); };
  if (stage_ == Stage::kSums) return bias_ ? sums + per_channel(bias_) : sums;
  Value y = cast(sums, DType::kFloat32) * per_channel(in[2]) + per_channel(in[3]);
  if (residual_) y = y + cast(in[4], DType::kFloat32) * in[5];
  if (after_gelu_ != 0) y = approximate_gelu(y) * after_gelu_;
  if (stage_ == Stage::kNarrowed) return cast(saturate(y, low_, high_), type_.dtype);
  if (low_ > -kUnbounded) y = maximum(y, low_);
  return high_ < kUnbounded ? minimum(y, high_) : y;
}

Value IntegerProduct::finish(const Backend* backend) const {
  Graph& graph = x_.graph();
  graph.set_layer(product_.layer);
  Values operands{x_, weight_};
  if (stage_ == Stage::kSums) return reshape(build(graph, operands), type_.shape);
  for (const Value vector : {scale_, bias_}) operands.push_back(broadcast_to(vector, {channels()}));
  if (residual_) operands.push_back(residual_);
  if (residual_) operands.push_back(residual_scale_);

  Graph offer;
  Values inputs;
  for (const Value operand : operands) inputs.push_back(offer.add_input(operand.type()));
  offer.set_layer(product_.layer);
  const Value result = build(offer, inputs);
  offer.add_output(result);
  if (backend == nullptr || backend->claim(offer, false) != result.id())
    return reshape(build(graph, operands), type_.shape);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): its graph is about to move
  const TensorType type = result.type();
  return reshape(graph.add(Fused{std::make_shared<Graph>(std::move(offer))}, operands, type),
                 type_.shape);
}

/// Whether the node is a saturation that only a cast to 8 bits reads, perhaps after a zero point
/// has been added, and whose results fit.
bool rounds_to_bytes(const Graph& graph, const std::vector<int>& readers, int id) {
  if (!call(Fn::saturate)(graph, id) || readers[id] < 0) return false;
  int next = readers[id];
  double zero = 0;
  if (call(Fn::add, exactly(id))(graph, next)) {
    zero = number_in(graph, graph[next].operands[1]).value_or(kUnbounded);
    next = readers[next];
  }
  if (next < 0 || !is<Cast>(graph[next].primitive) || !is_byte(graph[next].type.dtype))
    return false;
  const auto fits = [&](int bound) {
    return holds(graph[next].type.dtype, number_in(graph, bound).value_or(kUnbounded) + zero);
  };
  return number_in(graph, graph[id].operands[1]) <= number_in(graph, graph[id].operands[2]) &&
         zero == std::rint(zero) && fits(graph[id].operands[1]) && fits(graph[id].operands[2]);
}

/// A GELU whose result is only quantized, with no zero point.
struct RoundedGelu {
  int input;
  /// The division by the step. Its reader saturates.
  int last;
  double step;
  Ids nodes;
};

/// The one that starts at this node, if any.
std::optional<RoundedGelu> rounded_gelu(const Graph& graph, const std::vector<int>& readers,
                                        const std::vector<int>& uses, int id) {
  if (!call(Fn::multiply, kAny, number(1 / std::numbers::sqrt2))(graph, id)) return std::nullopt;
  RoundedGelu gelu{graph[id].operands[0], id, 0, {id}};
  const auto so_far = [&](const Graph& /*graph*/, int node) { return node == gelu.last; };
  const auto follow = [&](auto pattern) {
    const int next = readers[gelu.last];
    if (next < 0 || !pattern(graph, next)) return false;
    gelu.nodes.push_back(gelu.last = next);
    return true;
  };
  const bool found = uses[gelu.input] == 2 && follow(call(Fn::erf)) &&
                     follow(call(Fn::add, so_far, number(1))) &&
                     follow(call(Fn::multiply, so_far, number(0.5))) &&
                     follow(call(Fn::multiply, exactly(gelu.input))) &&
                     follow(call(Fn::divide, so_far, positive_number(gelu.step)));
  const int next = readers[gelu.last];
  if (!found || next < 0 || !rounds_to_bytes(graph, readers, next) ||
      graph[next].operands[0] != gelu.last || !is<Cast>(graph[readers[next]].primitive))
    return std::nullopt;
  return gelu;
}

}  // namespace

void make_integer_products(Graph& graph, const Backend* backend) {
  const auto reads_bytes = [&](int id) {
    return is<Cast>(graph[id].primitive) && graph[graph[id].operands[0]].type.dtype == DType::kInt8;
  };
  if (!graph.any_node(is<Convolution, MatMul>) ||
      std::ranges::none_of(id_range(0, graph.size()), reads_bytes))
    return;
  Graph source = simplify(graph);
  if (backend != nullptr) subsample_first(source);
  const std::vector<int> readers = sole_readers(source);
  const std::vector<int> uses = count_uses(source);
  std::vector<bool> is_absorbed(source.size());
  graph = Graph();
  Copier to(source, graph);
  to.add_inputs(id_range(0, source.input_count()));
  // By the node that each has reached.
  std::unordered_map<int, IntegerProduct> open;
  const auto close = [&](int id) {
    if (auto entry = open.extract(id)) to.bind(id, entry.mapped().finish(backend));
  };
  for (int id = source.input_count(); id < source.size(); ++id) {
    const Node& node = source[id];
    if (const std::optional<RoundedGelu> gelu = rounded_gelu(source, readers, uses, id);
        gelu && open.contains(gelu->input) && open.at(gelu->input).absorb_gelu(gelu->step)) {
      open.emplace(gelu->last, std::move(open.extract(gelu->input).mapped()));
      for (const int part : gelu->nodes) is_absorbed[part] = true;
    }
    if (is_absorbed[id]) continue;
    const auto* chained = std::ranges::find_if(node.operands, [&](int operand) {
      return open.contains(operand) && readers[operand] == id;
    });
    const int previous = chained != node.operands.end() ? *chained : -1;
    for (const int operand : node.operands) {
      if (operand != previous) close(operand);
    }
    graph.set_layer(node.layer);
    if (previous >= 0 &&
        open.at(previous).absorb(node, to.operands(id), chained - node.operands.begin(),
                                 rounds_to_bytes(source, readers, id))) {
      open.emplace(id, std::move(open.extract(previous).mapped()));
      continue;
    }
    close(previous);
    graph.set_layer(node.layer);
    auto product =
        node.operands.size() == 2 ? IntegerProduct::begin(node, to.operands(id)) : std::nullopt;
    if (product) {
      open.emplace(id, std::move(*product));
    } else {
      to.bind(id, to.copy(id));
    }
  }
  for (const int output : source.outputs()) {
    close(output);
    graph.add_output(to[output]);
  }
}

}  // namespace mxrt::compiler
