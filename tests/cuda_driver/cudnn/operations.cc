#include "cudnn/operations.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cudnn/attention_parts.h"
#include "cudnn/convolution.h"

namespace stand_in {
namespace {

struct ConvolutionNames {
  Descriptor::Name alpha, beta, settings, x, w, y;
};

#define NAMES(kind, x, w, y)                                 \
  ConvolutionNames {                                         \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_ALPHA,         \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_BETA,      \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##x,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##w,       \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##y        \
  }

enum class Result : uint8_t { kY, kX, kW };

Operation read_convolution(const Descriptor& descriptor, const ConvolutionNames& names,
                           Result result) {
  const Tensor x = read_tensor(descriptor.child(names.x));
  const Tensor w = read_tensor(descriptor.child(names.w));
  const Tensor y = read_tensor(descriptor.child(names.y));
  const Descriptor& settings = descriptor.child(names.settings);
  const auto list = [&](Descriptor::Name name) { return settings.list<int64_t>(name); };
  require_parameter(list(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS)[0] + 2 == std::ssize(w.array.dims),
                    "the filter's rank is not that of the convolution");
  require_supported(settings.one<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) ==
                        CUDNN_CROSS_CORRELATION,
                    "only cross-correlation is imitated");
  const Convolution convolution{
      x.array.dims,
      w.array.dims,
      y.array.dims,
      {spatial(w.array.dims), list(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
       list(CUDNN_ATTR_CONVOLUTION_DILATIONS), list(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
       list(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)}};
  convolution.check();

  const Tensor& first = result == Result::kX ? w : x;
  const Tensor& second = result == Result::kY ? w : y;
  const Tensor& output = result == Result::kY ? y : result == Result::kX ? x : w;
  const Float data = first.array.type;
  require_supported(second.array.type == data && (output.is_virtual || output.array.type == data),
                    "the data types differ");
  require_supported(float_of(settings.one<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE)) ==
                        wide_type_for(data),
                    "the compute type does not go with the data");
  const auto function = result == Result::kY   ? &Convolution::forward
                        : result == Result::kX ? &Convolution::data_gradient
                                               : &Convolution::filter_gradient;
  const double alpha = descriptor.scale(names.alpha, data);
  const auto compute = [=](const std::vector<Numbers>& inputs) {
    Numbers sums = (convolution.*function)(inputs[0], inputs[1]);
    for (double& sum : sums) sum *= alpha;
    return sums;
  };
  return {{first, second}, output, descriptor.scale(names.beta, data), true, compute};
}

// Where each element of `to` lies in a dense array of shape `from`.
Dims broadcast(const Dims& from, const Dims& to) {
  require_parameter(from.size() == to.size(), "the ranks do not agree");
  Dims strides = row_major_strides(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    require_parameter(from[axis] == to[axis] || from[axis] == 1, "the shapes do not broadcast");
    if (from[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

using Function = double (*)(double a, double b, bool chosen);

Function function_of(cudnnPointwiseMode_t mode) {
#define FUNCTION(name, value)                                     \
  if (mode == CUDNN_POINTWISE_##name)                             \
  return []([[maybe_unused]] double a, [[maybe_unused]] double b, \
            [[maybe_unused]] bool chosen) -> double { return (value); }
  FUNCTION(ADD, a + b);
  FUNCTION(SUB, a - b);
  FUNCTION(MUL, a * b);
  FUNCTION(DIV, a / b);
  FUNCTION(EXP, std::exp(a));
  FUNCTION(LOG, std::log(a));
  FUNCTION(IDENTITY, a);
  FUNCTION(CMP_LT, a < b ? 1 : 0);
  FUNCTION(CMP_GE, a >= b ? 1 : 0);
  FUNCTION(LOGICAL_AND, a != 0 && b != 0 ? 1 : 0);
  FUNCTION(BINARY_SELECT, chosen ? a : b);
#undef FUNCTION
  throw Misuse(CUDNN_STATUS_NOT_SUPPORTED, "this pointwise mode is not imitated");
}

Operation read_pointwise(const Descriptor& descriptor) {
  const Descriptor& settings = descriptor.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
  const Tensor x = read_tensor(descriptor.child(CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
  const Tensor y = read_tensor(descriptor.child(CUDNN_ATTR_OPERATION_POINTWISE_YDESC));
  require_parameter(x.array.dims == y.array.dims, "only the second input may be broadcast");
  const Float precision = float_of(settings.one<cudnnDataType_t>(CUDNN_ATTR_POINTWISE_MATH_PREC));
  require_supported(
      precision == (y.array.type == Float::kInt32 ? Float::kInt32 : wide_type_for(y.array.type)),
      "the precision does not go with the data");
  const auto alpha = [&](Descriptor::Name name) {
    return descriptor.has(name) ? descriptor.scale(name, precision) : 1.0;
  };
  const double alpha1 = alpha(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1);
  const auto mode = settings.one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);

  if (mode == CUDNN_POINTWISE_RELU_FWD) {
    require_parameter(!descriptor.has(CUDNN_ATTR_OPERATION_POINTWISE_BDESC), "ReLU has one input");
    const bool keeps_nan = !stand_in::settings::relu_swallows_nan() &&
                           settings.has(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION) &&
                           settings.one<cudnnNanPropagation_t>(
                               CUDNN_ATTR_POINTWISE_NAN_PROPAGATION) == CUDNN_PROPAGATE_NAN;
    const auto relu = [=](const std::vector<Numbers>& inputs) {
      Numbers numbers = inputs[0];
      for (double& number : numbers) {
        if (!keeps_nan || !std::isnan(number)) number = std::fmax(alpha1 * number, 0);
      }
      return numbers;
    };
    return {{x}, y, 0, false, relu};
  }

  if (mode == CUDNN_POINTWISE_GEN_INDEX) {
    Dims strides(y.array.dims.size());
    strides.at(settings.one<int64_t>(CUDNN_ATTR_POINTWISE_AXIS)) = 1;
    const auto count = [=](const std::vector<Numbers>& /*inputs*/) {
      const Dims positions = offsets(y.array.dims, strides);
      return Numbers(positions.begin(), positions.end());
    };
    return {{x}, y, 0, false, count};
  }

  std::vector<Tensor> inputs{x};
  std::vector<Dims> strides{broadcast(x.array.dims, y.array.dims)};
  for (const auto name :
       {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, CUDNN_ATTR_OPERATION_POINTWISE_TDESC}) {
    if (!descriptor.has(name)) continue;
    inputs.push_back(read_tensor(descriptor.child(name)));
    strides.push_back(broadcast(inputs.back().array.dims, y.array.dims));
  }
  const double alpha2 = alpha(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2);
  const auto apply = [=, function = function_of(mode)](const std::vector<Numbers>& in) {
    const Dims second = offsets(y.array.dims, strides[std::min<size_t>(1, in.size() - 1)]);
    const Dims third = offsets(y.array.dims, strides.back());
    Numbers result;
    for (size_t i = 0; i < in[0].size(); ++i) {
      result.push_back(function(alpha1 * in[0][i], in.size() > 1 ? alpha2 * in[1][second[i]] : 0,
                                in.back()[third[i]] != 0));
    }
    return result;
  };
  return {inputs, y, 0, false, apply};
}

}  // namespace

Tensor read_tensor(const Descriptor& descriptor) {
  const auto is_set = [&](Descriptor::Name name) {
    return descriptor.has(name) && descriptor.one<char>(name) != 0;
  };
  Tensor tensor{descriptor.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID),
                {float_of(descriptor.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)),
                 descriptor.list<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS),
                 descriptor.list<int64_t>(CUDNN_ATTR_TENSOR_STRIDES)},
                descriptor.one<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT),
                is_set(CUDNN_ATTR_TENSOR_IS_VIRTUAL),
                is_set(CUDNN_ATTR_TENSOR_IS_BY_VALUE)};
  const Array& array = tensor.array;
  require_parameter(array.dims.size() == array.strides.size(), "dims and strides differ in number");
  require_parameter(std::ranges::min(array.dims) > 0 && std::ranges::min(array.strides) > 0,
                    "a dimension or stride is not positive");
  require_parameter(std::has_single_bit<uint64_t>(tensor.alignment) &&
                        tensor.alignment % size_of(array.type) == 0,
                    "the alignment is not a multiple of the element's size");
  return tensor;
}

Operation read_operation(const Descriptor& descriptor) {
  switch (descriptor.type) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return read_convolution(descriptor, NAMES(FORWARD, X, W, Y), Result::kY);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return read_convolution(descriptor, NAMES(BWD_DATA, DX, W, DY), Result::kX);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return read_convolution(descriptor, NAMES(BWD_FILTER, X, DW, DY), Result::kW);
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
      return read_pointwise(descriptor);
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
      return read_matmul(descriptor);
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
      return read_reduction(descriptor);
    case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR:
      return read_reshape(descriptor);
    case CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR:
      return read_rng(descriptor);
    default:
      throw Misuse(CUDNN_STATUS_BAD_PARAM, "not an operation");
  }
}

}  // namespace stand_in
