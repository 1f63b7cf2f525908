#include "ir/host.h"

#include <utility>

#include "ir/graph.h"
#include "ir/routine.h"

namespace mxrt::ir {

Values on_host(const Values& inputs, DType dtype, const std::vector<Shape>& shapes,
               HostFunction function) {
  return on_host_or_device(inputs, dtype, shapes, std::move(function), nullptr);
}

Values on_host_or_device(const Values& inputs, DType dtype, const std::vector<Shape>& shapes,
                         HostFunction function, std::shared_ptr<Routine> routine) {
  std::vector<TensorType> types;
  for (const Value input : inputs) types.push_back(input.type());
  int64_t count = 0;
  for (size_t i = 0; routine && i < inputs.size(); ++i) routine->arrays.push_back({i, 0});
  for (const Shape& shape : shapes) {
    if (routine) routine->arrays.push_back({inputs.size(), count * size_of(dtype)});
    count += element_count(shape);
  }
  auto run = [=, function = std::move(function)](std::span<std::byte* const> operands) {
    HostArrays in;
    for (size_t i = 0; i < types.size(); ++i) in.push_back({operands[i], types[i]});
    HostArrays out;
    for (const Shape& shape : shapes) {
      std::byte* data = out.empty() ? operands.back() : out.back().data + out.back().type.bytes();
      out.push_back({data, {shape, dtype}});
    }
    function(in, out);
  };
  const Host primitive{std::make_shared<Host::Function>(std::move(run)), std::move(routine)};
  return unpack(inputs.at(0).graph().add(primitive, inputs, {{count}, dtype}), shapes);
}

Value pack(const Values& parts) {
  Values flat;
  for (const Value part : parts) flat.push_back(reshape(part, {part.size()}));
  return concat(flat, 0);
}

Values unpack(Value packed, const std::vector<Shape>& shapes) {
  Values parts;
  int64_t end = 0;
  for (const Shape& shape : shapes) {
    const int64_t begin = std::exchange(end, end + element_count(shape));
    parts.push_back(reshape(slice_axis(packed, 0, begin, end), shape));
  }
  return parts;
}

Values with_joint_gradient(const Values& results, const Values& inputs, JointRule rule) {
  std::vector<Shape> shapes;
  for (const Value result : results) shapes.push_back(result.shape());
  const auto on_packed = [shapes, rule = std::move(rule)](const Values& in, Value y, Value g) {
    return rule(in, unpack(y, shapes), unpack(g, shapes));
  };
  return unpack(with_gradient(pack(results), inputs, on_packed), shapes);
}

}  // namespace mxrt::ir
