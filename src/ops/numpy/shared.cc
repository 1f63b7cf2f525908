#include "ops/numpy/shared.h"

#include <algorithm>

#include "ir/host.h"
#include "ops/registry.h"

namespace mxrt::ops {
namespace {

bool is_unsigned(DType dtype) {
  return dtype == DType::kUint8 || dtype == DType::kUint16 || dtype == DType::kUint32 ||
         dtype == DType::kUint64;
}

}  // namespace

DType promoted(DType a, DType b) {
  if (a == b || b == DType::kBool) return a;
  if (a == DType::kBool) return b;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (size_of(a) < size_of(b)) std::swap(a, b);
  if (is_float(a)) return size_of(a) == size_of(b) ? DType::kFloat32 : a;
  if (is_unsigned(a) == is_unsigned(b) || (is_unsigned(b) && size_of(b) < size_of(a))) return a;
  return size_of(a) < 4 ? DType::kInt32 : DType::kInt64;
}

Values results_of(std::string_view name, const Values& inputs, const Attributes& attributes) {
  Call call(inputs.at(0).graph(), inputs, {.numpy_shape = true});
  return Instance(find_operator(name), attributes, std::ssize(inputs), Scalars::kConstants)
      .build(call);
}

Ints chosen_axes(const std::optional<Ints>& axes, int64_t rank) {
  if (!axes) return axis_range(0, rank);
  Ints chosen;
  for (const int64_t given : *axes) {
    const int64_t axis = normalize_axis(given, rank);
    require(std::ranges::count(chosen, axis) == 0, "the axes ", axes, " name one twice");
    chosen.push_back(axis);
  }
  return chosen;
}

Ints other_axes(const Ints& axes, int64_t rank) {
  Ints others = axis_range(0, rank);
  for (const int64_t axis : axes) erase(others, axis);
  return others;
}

Shape sizes_of(Value x, const Ints& axes) {
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(x.size(axis));
  return shape;
}

Value insisting(Value condition, const std::string& message) {
  const Value faults = sum(cast(equal(flat(stop_gradient(condition)), 0), DType::kInt64), {0});
  return on_host({faults}, DType::kBool, {{}},
                 [message](const HostArrays& in, const HostArrays& out) {
                   if (in[0].as<int64_t>()[0] > 0) fail_as(ErrorKind::kValue, message);
                   out[0].as<bool>()[0] = true;
                 })[0];
}

Value whole_numbers(Value x) {
  if (!is_float(x.dtype())) return x;
  const std::string message = join_text("this function takes whole numbers, not ", x.dtype());
  return cast(x, DType::kInt64) * cast(insisting(full_like(x, 0), message), DType::kInt64);
}

void Promoting::operands(Declaration& d, std::string_view names) {
  while (!names.empty()) {
    const size_t length = std::min(names.find(' '), names.size());
    d.input(names.substr(0, length), kAnyDType);
    names.remove_prefix(std::min(length + 1, names.size()));
  }
}

Values Promoting::lower(Call& in) const {
  std::optional<DType> found;
  Values x = in.inputs();
  for (size_t i = 0; i < x.size(); ++i) {
    if (!stands_apart(i)) found = promoted(x[i].dtype(), found.value_or(DType::kBool));
  }
  const DType common = found.value_or(DType::kFloat32);
  for (size_t i = 0; i < x.size(); ++i) x[i] = stands_apart(i) ? x[i] : cast(x[i], common);
  Values results = compute(in, x);
  for (Value& result : results) result = cast(result, result_dtype(common));
  return results;
}

bool Promoting::complete_types(PartialTypes& types) const {
  std::optional<DType> common;
  bool has_operands = false;
  for (size_t i = 0; i < types.inputs.size(); ++i) {
    has_operands |= !stands_apart(i);
    if (const auto& own = types.inputs[i]; own && !stands_apart(i))
      common = promoted(*own, common.value_or(DType::kBool));
  }
  if (!common && has_operands) return true;
  for (size_t i = 0; i < types.inputs.size(); ++i) {
    if (!types.inputs[i] && !stands_apart(i)) types.inputs[i] = common;
  }
  std::ranges::fill(types.outputs, result_dtype(common.value_or(DType::kFloat32)));
  return true;
}

}  // namespace mxrt::ops
