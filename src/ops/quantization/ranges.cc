#include "ops/quantization/ranges.h"

#include <cmath>

#include "ir/host.h"
#include "ir/integers.h"
#include "ir/match.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

std::optional<double> number_of(Value x) { return match::number_in(x.graph(), x.id()); }

/// Calibrated ranges stay numbers, which the compiler can fold into a product's kernel.
Value magnitude(const Range& range) {
  const std::optional<double> low = number_of(range.low);
  const std::optional<double> high = number_of(range.high);
  if (low && high) return full_like(range.low, std::max(std::abs(*low), std::abs(*high)));
  return maximum(abs(range.low), abs(range.high));
}

bool is_extreme_of(int source, Reducer reducer, Value end) {
  return matches(
      match::past(match::kView, match::equal_to(Reduce{reducer}, match::exactly(source))), end);
}

/// How many steps the magnitude of a range has. The halves are those of 1.9.1.
double levels(DType dtype) {
  if (dtype == DType::kInt32) return 0x1p31;
  return dtype == DType::kUint8 ? 255.5 : 127.5;
}

}  // namespace

Range Range::of_numbers(Graph& graph, double low, double high) {
  const auto number = [&](double x) {
    return constant(graph, static_cast<float>(x), DType::kFloat32, {1});
  };
  return {number(low), number(high)};
}

Range Range::of_elements(Value x) {
  if (x.size() == 0) return of_numbers(x.graph(), 0, 0);
  const auto extreme = [&](Reducer reducer) {
    return reshape(reduce(reducer, x, axis_range(0, x.rank())), {1});
  };
  return {extreme(Reducer::kMin), extreme(Reducer::kMax)};
}

Range Range::given(const Call& in, size_t first) {
  for (const Value end : {in[first], in[first + 1]}) {
    require(end.size() == 1 && end.dtype() == DType::kFloat32,
            "each end of a range must be one float32, but one is ", end.dtype(), " of shape ",
            end.shape());
  }
  return {reshape(in[first], {1}), reshape(in[first + 1], {1})};
}

Range Range::symmetric() const {
  const Value top = magnitude(*this);
  const std::optional<double> number = number_of(top);
  return {number ? full_like(top, -*number) : -top, top};
}

Range Range::joined(const Range& other) const {
  const auto extreme = [](Value a, Value b, bool greatest) {
    const std::optional<double> first = number_of(a);
    const std::optional<double> second = number_of(b);
    if (first && second) return (*first > *second) == greatest ? a : b;
    return greatest ? maximum(a, b) : minimum(a, b);
  };
  return {extreme(low, other.low, false), extreme(high, other.high, true)};
}

Value Range::step(DType dtype) const {
  // Any step serves an array of zeros, but 0 cannot be divided by.
  const Value top = magnitude(*this);
  if (const std::optional<double> number = number_of(top))
    return full_like(top, static_cast<float>((*number == 0 ? 1 : *number) / levels(dtype)));
  return select(top, top, 1) / levels(dtype);
}

Value round_to(Value x, DType dtype) {
  // The last is the greatest float32 that int32 holds.
  const double high = dtype == DType::kInt32 ? 0x1p31 - 128 : std::floor(levels(dtype));
  const double low = dtype == DType::kUint8 ? 0 : -std::ceil(levels(dtype));
  return cast(saturate(x, low, high), dtype);
}

Value Quantized::real() const {
  const Value step = range.step(integers.dtype());
  // 32 bits have lost nothing of the float32 that they were rounded from.
  int unrounded = -1;
  if (integers.dtype() != DType::kInt32 ||
      !matches(match::node<Cast>(match::call(Fn::saturate, match::bind(unrounded))), integers))
    return cast(integers, DType::kFloat32) * step;
  // If the range is that float32's own, its next reader need not measure it again.
  const Value scaled = integers.graph().value(unrounded);
  int measured = -1;
  const bool has_own_range = matches(match::call(Fn::divide, match::bind(measured)), scaled) &&
                             is_extreme_of(measured, Reducer::kMin, range.low) &&
                             is_extreme_of(measured, Reducer::kMax, range.high);
  return has_own_range ? integers.graph().value(measured) : scaled * step;
}

Quantized quantized_input(const Call& in, size_t index, size_t range, std::string_view name) {
  Value x = in[index];
  if (!is_byte(x.dtype())) {
    const std::string message = join_text(name, " must be int8 or uint8, but is ", x.dtype());
    require(x.dtype() == DType::kFloat32, message);
    // Shapes are inferred as if all were float32, so only a run can refuse that.
    x = on_host(
        {x}, DType::kInt8, {x.shape()},
        [message](const HostArrays& /*in*/, const HostArrays& /*out*/) { fail(message); })[0];
  }
  return {x, Range::given(in, range)};
}

void Calibration::declare(Declaration& d) {
  d.attribute("min_calib_range", &low, "The least value to keep. By default, the least there is.");
  d.attribute("max_calib_range", &high, "The greatest value to keep.");
}

void Calibration::validate() const {
  require(low.has_value() == high.has_value(), low ? "max_calib_range" : "min_calib_range",
          " is missing. Give both ends of the range, or neither.");
  const auto fits = [](double end) { return std::isfinite(static_cast<float>(end)); };
  require(!low || !high || (fits(*low) && fits(*high) && *low <= *high), "min_calib_range=", low,
          " and max_calib_range=", high, " must be finite, and in that order");
}

Range Calibration::range_of(Value x) const {
  return low && high ? Range::of_numbers(x.graph(), *low, *high) : Range::of_elements(x);
}

void QuantizedOperator::array(Declaration& d, std::string_view name, Port port) {
  port.typing = Typing::kFree;
  d.input(name, port);
  if (port.present) arrays_.emplace_back(name);
}

void QuantizedOperator::range(Declaration& d, size_t array, std::string_view low,
                              std::string_view high) {
  const bool present = array < arrays_.size();
  for (const std::string_view name : {low, high})
    d.input(name, {.typing = Typing::kFree, .present = present});
  if (present) ranged_.push_back(array);
}

void QuantizedOperator::declare_outputs(Declaration& d) {
  for (const char* name : {"output", "min_output", "max_output"}) d.output(name);
}

void QuantizedOperator::complete_shapes(PartialShapes& shapes) const {
  const auto ranges = shapes.inputs.begin() + std::ssize(arrays_);
  PartialShapes arrays{{shapes.inputs.begin(), ranges}, {shapes.outputs[0]}};
  complete_arrays(arrays);
  std::ranges::copy(arrays.inputs, shapes.inputs.begin());
  shapes.outputs[0] = arrays.outputs[0];
  const auto is_single = [](PartialShape& shape) { merge(shape, Shape{1}); };
  std::for_each(ranges, shapes.inputs.end(), is_single);
  std::for_each(shapes.outputs.begin() + 1, shapes.outputs.end(), is_single);
}

bool QuantizedOperator::complete_types(PartialTypes& types) const {
  std::vector<DType> given;
  for (const size_t index : ranged_) {
    std::optional<DType>& dtype = types.inputs[index];
    if (!dtype && (arrays_[index] == "weight" || arrays_[index] == "bias")) dtype = DType::kInt8;
    require(!dtype || is_byte(*dtype), arrays_[index], " must be int8 or uint8, but is ", dtype);
    if (dtype) given.push_back(*dtype);
  }
  // The first of the others may be indices, of any dtype.
  for (size_t i = 1; i < types.inputs.size(); ++i) {
    if (!types.inputs[i] && std::ranges::count(ranged_, i) == 0) types.inputs[i] = DType::kFloat32;
  }
  if (given.size() == ranged_.size()) types.outputs[0] = result_type(given);
  std::fill(types.outputs.begin() + 1, types.outputs.end(), DType::kFloat32);
  return true;
}

std::vector<Quantized> QuantizedOperator::quantized_inputs(const Call& in) const {
  std::vector<Quantized> all;
  for (const size_t index : ranged_)
    all.push_back(quantized_input(in, index, arrays_.size() + 2 * all.size(), arrays_[index]));
  return all;
}

Values QuantizedOperator::real_inputs(const Call& in) const {
  Values all(in.inputs().begin(), in.inputs().begin() + std::ssize(arrays_));
  const std::vector<Quantized> quantized = quantized_inputs(in);
  for (size_t i = 0; i < ranged_.size(); ++i) all[ranged_[i]] = quantized[i].real();
  return all;
}

DType QuantizedOperator::result_type_of(const Call& in) const {
  std::vector<DType> given;
  for (const size_t index : ranged_)
    given.push_back(is_byte(in[index].dtype()) ? in[index].dtype() : DType::kInt8);
  return result_type(given);
}

}  // namespace mxrt::ops
