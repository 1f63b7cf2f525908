// Pooling, through cuDNN's older API.
#include <algorithm>
#include <cmath>
#include <limits>

#include "cudnn/library.h"
#include "cudnn/window.h"
#include "machine/counters.h"
#include "machine/handles.h"
#include "machine/memory.h"
#include "machine/stream.h"

namespace stand_in {
namespace {

struct Pooling {
  cudnnPoolingMode_t mode;
  bool keeps_nan;
  Window window;

  void check(const Array& x, const Array& y) const {
    require_parameter(x.type == y.type, "the data types differ");
    require_parameter(x.dims[0] == y.dims[0] && x.dims[1] == y.dims[1],
                      "the batch sizes or channels differ");
    require_parameter(window.output_size(spatial(x.dims)) == spatial(y.dims),
                      "the output's size does not follow from the input's");
  }

  // Calls visit(input, output, weight) for each input that counts towards an output.
  template <class Visitor>
  void for_each_term(const Array& x, const Numbers& values, Visitor visit) const {
    const Dims sources = window.sources(spatial(x.dims));
    const int64_t taps = product(window.size);
    const int64_t inputs = product(spatial(x.dims));
    const int64_t outputs = std::ssize(sources) / taps;
    Dims inside;
    for (int64_t output = 0; output < x.dims[0] * x.dims[1] * outputs; ++output) {
      inside.clear();
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t source = sources[output % outputs * taps + tap];
        if (source >= 0) inside.push_back(output / outputs * inputs + source);
      }
      if (mode == CUDNN_POOLING_MAX || mode == CUDNN_POOLING_MAX_DETERMINISTIC) {
        const auto loses = [&](int64_t a, int64_t b) {
          if (std::isnan(values[a]) == std::isnan(values[b])) return values[a] < values[b];
          return std::isnan(values[b]) == keeps_nan;
        };
        visit(*std::ranges::max_element(inside, loses), output, 1.0);
      } else {
        const bool counts_padding = mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
        const double weight = 1.0 / (counts_padding ? taps : std::ssize(inside));
        for (const int64_t input : inside) visit(input, output, weight);
      }
    }
  }
};

using Poolings = Handles<cudnnPoolingDescriptor_t, Pooling, CUDNN_STATUS_BAD_PARAM>;
using Tensors = Handles<cudnnTensorDescriptor_t, Array, CUDNN_STATUS_BAD_PARAM>;

Array on_device(const char* name, cudnnTensorDescriptor_t handle, const void* data) {
  const Array& array = Tensors::at(handle);
  require_parameter(array.dims.size() == 4 || array.dims.size() == 5,
                    "a tensor must have four or five axes");
  require_on_device(name, data, array.span_bytes(), size_of(array.type));
  return array;
}

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* handle) {
  return cudnn_call(__func__, [&] { *handle = Tensors::add({}); });
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t handle, cudnnDataType_t type,
                                         int rank, const int* dims, const int* strides) {
  return cudnn_call(__func__, [&] {
    require_supported(rank >= 3 && rank <= CUDNN_DIM_MAX, "the rank is out of range");
    const Array array{float_of(type), {dims, dims + rank}, {strides, strides + rank}};
    require_parameter(std::ranges::min(array.dims) > 0 && std::ranges::min(array.strides) > 0,
                      "a dimension or stride is not positive");
    require_supported(array.span_bytes() / size_of(array.type) <= std::numeric_limits<int>::max(),
                      "the tensor spans more than 2^31 elements");
    Tensors::at(handle) = array;
  });
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t handle) {
  return cudnn_call(__func__, [&] { Tensors::remove(handle); });
}

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* handle) {
  return cudnn_call(__func__, [&] { *handle = Poolings::add({}); });
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t handle, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nan, int rank, const int* size,
                                          const int* padding, const int* strides) {
  return cudnn_call(__func__, [&] {
    require_supported(rank == 2 || rank == 3, "there must be two or three spatial axes");
    for (int axis = 0; axis < rank; ++axis) {
      require_supported(padding[axis] < size[axis], "a window could lie wholly in the padding");
    }
    const Dims pads(padding, padding + rank);
    Poolings::at(handle) = {
        mode,
        nan == CUDNN_PROPAGATE_NAN,
        {{size, size + rank}, {strides, strides + rank}, Dims(rank, 1), pads, pads}};
  });
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t handle) {
  return cudnn_call(__func__, [&] { Poolings::remove(handle); });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t library, cudnnPoolingDescriptor_t handle,
                                  const void* alpha_at, cudnnTensorDescriptor_t x_handle,
                                  const void* x_data, const void* beta_at,
                                  cudnnTensorDescriptor_t y_handle, void* y_data) {
  return cudnn_call(__func__, [&] {
    const Pooling pooling = Poolings::at(handle);
    const Array x = on_device("x", x_handle, x_data);
    const Array y = on_device("y", y_handle, y_data);
    pooling.check(x, y);
    const double alpha = scalar_at(alpha_at, wide_type_for(x.type));
    const double beta = scalar_at(beta_at, wide_type_for(x.type));
    const auto pool = [=] {
      Numbers result = y.read_scaled(y_data, beta);
      y.poison(y_data);
      const Numbers values = x.read(x_data);
      pooling.for_each_term(x, values, [&](int64_t input, int64_t output, double weight) {
        result[output] += alpha * weight * values[input];
      });
      y.write(y_data, result);
    };
    enqueue(current_library(library).stream, {"cudnnPoolingForward", pool});
    count("cudnn_poolings");
  });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t library, cudnnPoolingDescriptor_t handle,
                                   const void* alpha_at, cudnnTensorDescriptor_t y_handle,
                                   const void* y_data, cudnnTensorDescriptor_t dy_handle,
                                   const void* dy_data, cudnnTensorDescriptor_t x_handle,
                                   const void* x_data, const void* beta_at,
                                   cudnnTensorDescriptor_t dx_handle, void* dx_data) {
  return cudnn_call(__func__, [&] {
    const Pooling pooling = Poolings::at(handle);
    const Array dy = on_device("dy", dy_handle, dy_data);
    const Array dx = on_device("dx", dx_handle, dx_data);
    pooling.check(dx, dy);
    // Averaging needs neither x nor y.
    const bool is_max =
        pooling.mode == CUDNN_POOLING_MAX || pooling.mode == CUDNN_POOLING_MAX_DETERMINISTIC;
    require_parameter(!is_max || (on_device("x", x_handle, x_data) == dx &&
                                  on_device("y", y_handle, y_data) == dy),
                      "a gradient's type, dims or strides differ from those of its tensor");
    const double alpha = scalar_at(alpha_at, wide_type_for(dx.type));
    const double beta = scalar_at(beta_at, wide_type_for(dx.type));
    const auto spread = [=] {
      Numbers result = dx.read_scaled(dx_data, beta);
      dx.poison(dx_data);
      const Numbers gradient = dy.read(dy_data);
      const Numbers x = is_max ? dx.read(x_data) : Numbers();
      const Numbers y = is_max ? dy.read(y_data) : Numbers();
      pooling.for_each_term(dx, x, [&](int64_t input, int64_t output, double weight) {
        // cuDNN may find the maximum by comparing with y, so a wrong y gives no gradient.
        const bool differs = is_max && std::islessgreater(x[input], y[output]);
        const bool lost = is_max && std::isnan(x[input]) != std::isnan(y[output]);
        if (!differs && !lost) result[input] += alpha * weight * gradient[output];
      });
      dx.write(dx_data, result);
    };
    enqueue(current_library(library).stream, {"cudnnPoolingBackward", spread});
    count("cudnn_poolings");
  });
}

}  // extern "C"
}  // namespace stand_in
