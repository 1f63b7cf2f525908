// One recurrent layer in one direction, over sequences of one length.
#include <algorithm>

#include "cudnn/cells.h"
#include "cudnn/library.h"
#include "machine/counters.h"
#include "machine/handles.h"
#include "machine/memory.h"
#include "machine/stream.h"

namespace stand_in {
namespace {

struct Network {
  Cells cells;
  Float type;
};

using Networks = Handles<cudnnRNNDescriptor_t, Network, CUDNN_STATUS_BAD_PARAM>;
using Sequences = Handles<cudnnRNNDataDescriptor_t, Array, CUDNN_STATUS_BAD_PARAM>;
using Dropouts = Handles<cudnnDropoutDescriptor_t, bool, CUDNN_STATUS_BAD_PARAM>;
using Tensors = Handles<cudnnTensorDescriptor_t, Array, CUDNN_STATUS_BAD_PARAM>;

constexpr size_t kWorkBytes = 512;

Array dense(Float type, const Dims& dims) { return {type, dims, row_major_strides(dims)}; }

Numbers row(const Numbers& all, int64_t index, int64_t width) {
  return {all.begin() + index * width, all.begin() + (index + 1) * width};
}
void set_row(Numbers& all, int64_t index, const Numbers& values) {
  std::ranges::copy(values, all.begin() + index * std::ssize(values));
}

// What the three passes share. The reserve space holds x after the forward pass, and the gradients
// of the products after the next.
struct Pass {
  Pass(cudnnRNNDescriptor_t network, cudnnRNNDataDescriptor_t x_handle)
      : cells(Networks::at(network).cells),
        x(Sequences::at(x_handle)),
        steps(x.dims[0]),
        batch(x.dims[1]),
        y(dense(x.type, {steps, batch, cells.units})),
        state(dense(x.type, {1, batch, cells.units})),
        weights(dense(x.type, {cells.weight_count()})),
        slopes(dense(x.type, {steps, batch, 2 * cells.gates() * cells.units})) {
    require_parameter(x.type == Networks::at(network).type && x.dims[2] == cells.inputs,
                      "x does not suit the network");
  }

  size_t reserve_bytes() const { return std::max(x.span_bytes(), slopes.span_bytes()); }
  void check(cudnnRNNDataDescriptor_t y_handle, cudnnTensorDescriptor_t state_handle,
             size_t weight_bytes, const void* weight_space, size_t work_bytes,
             const void* work) const {
    require_parameter(Sequences::at(y_handle) == y && Tensors::at(state_handle) == state,
                      "y or the state does not suit x");
    require_parameter(weight_bytes >= weights.span_bytes() && work_bytes >= kWorkBytes,
                      "a space is too small");
    require_on_device("the weights", weight_space, weight_bytes, 16);
    require_on_device("the workspace", work, work_bytes, 16);
  }
  void check_reserve(size_t bytes, const void* reserve) const {
    require_parameter(bytes >= reserve_bytes(), "the reserve space is too small");
    require_on_device("the reserve space", reserve, bytes, 16);
  }
  Numbers read_state(const void* data) const {
    return data ? state.read(data) : Numbers(batch * cells.units);
  }
  void write_state(void* data, const Numbers& numbers) const {
    if (data) state.write(data, numbers);
  }

  Cells cells;
  Array x;
  int64_t steps, batch;
  Array y, state, weights, slopes;
};

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t* handle) {
  return cudnn_call(__func__, [&] { *handle = Dropouts::add(false); });
}
cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t handle, cudnnHandle_t, float rate,
                                        void*, size_t, unsigned long long) {
  return cudnn_call(__func__, [&] {
    require_supported(rate == 0, "dropout is not imitated");
    Dropouts::at(handle) = true;
  });
}
cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t handle) {
  return cudnn_call(__func__, [&] { Dropouts::remove(handle); });
}

cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* handle) {
  return cudnn_call(__func__, [&] { *handle = Networks::add({}); });
}
cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t handle, cudnnRNNAlgo_t algorithm,
                                       cudnnRNNMode_t mode, cudnnRNNBiasMode_t biases,
                                       cudnnDirectionMode_t direction, cudnnRNNInputMode_t input,
                                       cudnnDataType_t type, cudnnDataType_t precision,
                                       cudnnMathType_t, int32_t inputs, int32_t units,
                                       int32_t projection, int32_t layers,
                                       cudnnDropoutDescriptor_t dropout, uint32_t flags) {
  return cudnn_call(__func__, [&] {
    require_supported(algorithm == CUDNN_RNN_ALGO_STANDARD && biases == CUDNN_RNN_DOUBLE_BIAS &&
                          direction == CUDNN_UNIDIRECTIONAL && input == CUDNN_LINEAR_INPUT &&
                          projection == units && layers == 1 && flags == 0,
                      "this kind of network is not imitated");
    require_parameter(Dropouts::at(dropout) && float_of(precision) == wide_type_for(float_of(type)),
                      "the dropout is not set, or the precision does not suit the data");
    Networks::at(handle) = {{mode, inputs, units}, float_of(type)};
  });
}
cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t handle) {
  return cudnn_call(__func__, [&] { Networks::remove(handle); });
}

cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t* handle) {
  return cudnn_call(__func__, [&] { *handle = Sequences::add({}); });
}
cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t handle, cudnnDataType_t type,
                                        cudnnRNNDataLayout_t layout, int steps, int batch,
                                        int width, const int* lengths, void*) {
  return cudnn_call(__func__, [&] {
    require_supported(layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED &&
                          std::count(lengths, lengths + batch, steps) == batch,
                      "only packed sequences of one length are imitated");
    Sequences::at(handle) = dense(float_of(type), {steps, batch, width});
  });
}
cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t handle) {
  return cudnn_call(__func__, [&] { Sequences::remove(handle); });
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t, cudnnRNNDescriptor_t handle,
                                         size_t* bytes) {
  return cudnn_call(__func__, [&] {
    *bytes = Networks::at(handle).cells.weight_count() * size_of(Networks::at(handle).type);
  });
}
cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t, cudnnRNNDescriptor_t handle,
                                        cudnnForwardMode_t mode, cudnnRNNDataDescriptor_t x,
                                        size_t* work, size_t* reserve) {
  return cudnn_call(__func__, [&] {
    *work = kWorkBytes;
    *reserve = mode == CUDNN_FWD_MODE_TRAINING ? Pass(handle, x).reserve_bytes() : 0;
  });
}
cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t, cudnnRNNDescriptor_t handle, int32_t layer,
                                      size_t, const void* space, int32_t id,
                                      cudnnTensorDescriptor_t, void** matrix,
                                      cudnnTensorDescriptor_t, void** bias) {
  return cudnn_call(__func__, [&] {
    const auto& [cells, type] = Networks::at(handle);
    require_parameter(layer == 0 && id >= 0 && id < 2 * cells.gates(), "there is no such weight");
    char* start = static_cast<char*>(const_cast<void*>(space));
    *matrix = start + cells.matrix_at(id) * size_of(type);
    *bias = start + cells.bias_at(id) * size_of(type);
  });
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t library, cudnnRNNDescriptor_t network,
                              cudnnForwardMode_t mode, const int32_t*,
                              cudnnRNNDataDescriptor_t x_handle, const void* x,
                              cudnnRNNDataDescriptor_t y_handle, void* y,
                              cudnnTensorDescriptor_t state, const void* hx, void* hy,
                              cudnnTensorDescriptor_t, const void* cx, void* cy,
                              size_t weight_bytes, const void* weights, size_t work_bytes,
                              void* work, size_t reserve_bytes, void* reserve) {
  return cudnn_call(__func__, [&] {
    const Pass p(network, x_handle);
    p.check(y_handle, state, weight_bytes, weights, work_bytes, work);
    if (mode == CUDNN_FWD_MODE_TRAINING) p.check_reserve(reserve_bytes, reserve);
    const auto run = [=] {
      p.y.poison(y);
      const Numbers inputs = p.x.read(x);
      const Numbers parameters = p.weights.read(weights);
      Numbers h = p.read_state(hx);
      Numbers c = p.read_state(cx);
      Numbers outputs(product(p.y.dims));
      for (int64_t n = 0; n < p.batch; ++n) {
        Unrolled one(p.cells, parameters, row(h, n, p.cells.units), row(c, n, p.cells.units));
        for (int64_t t = 0; t < p.steps; ++t) {
          one.advance(row(inputs, t * p.batch + n, p.cells.inputs));
          set_row(outputs, t * p.batch + n, one.hidden());
        }
        set_row(h, n, one.hidden());
        set_row(c, n, one.memory());
      }
      p.y.write(y, outputs);
      p.write_state(hy, h);
      p.write_state(cy, c);
      if (mode == CUDNN_FWD_MODE_TRAINING) p.x.write(reserve, inputs);
    };
    enqueue(current_library(library).stream, {"cudnnRNNForward", run});
    count("cudnn_recurrences");
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t library, cudnnRNNDescriptor_t network,
                                      const int32_t*, cudnnRNNDataDescriptor_t y_handle,
                                      const void*, const void* dy,
                                      cudnnRNNDataDescriptor_t x_handle, void* dx,
                                      cudnnTensorDescriptor_t state, const void* hx,
                                      const void* dhy, void* dhx, cudnnTensorDescriptor_t,
                                      const void* cx, const void* dcy, void* dcx,
                                      size_t weight_bytes, const void* weights, size_t work_bytes,
                                      void* work, size_t reserve_bytes, void* reserve) {
  return cudnn_call(__func__, [&] {
    const Pass p(network, x_handle);
    p.check(y_handle, state, weight_bytes, weights, work_bytes, work);
    p.check_reserve(reserve_bytes, reserve);
    const auto run = [=, units = p.cells.units] {
      p.x.poison(dx);
      Numbers inputs = p.x.read(reserve);
      const Numbers parameters = p.weights.read(weights);
      const Numbers seeds = p.y.read(dy);
      Numbers all_dh = p.read_state(dhy);
      Numbers all_dc = p.read_state(dcy);
      Numbers slopes(product(p.slopes.dims));
      for (int64_t n = 0; n < p.batch; ++n) {
        Unrolled one(p.cells, parameters, row(p.read_state(hx), n, units),
                     row(p.read_state(cx), n, units));
        for (int64_t t = 0; t < p.steps; ++t)
          one.advance(row(inputs, t * p.batch + n, p.cells.inputs));
        Numbers dh = row(all_dh, n, units);
        Numbers dc = row(all_dc, n, units);
        for (int64_t t = p.steps - 1; t >= 0; --t) {
          Numbers of_input;
          add_scaled(dh, 1, row(seeds, t * p.batch + n, units));
          set_row(slopes, t * p.batch + n, one.retreat(dh, dc, of_input));
          set_row(inputs, t * p.batch + n, of_input);
        }
        set_row(all_dh, n, dh);
        set_row(all_dc, n, dc);
      }
      p.x.write(dx, inputs);
      p.write_state(dhx, all_dh);
      p.write_state(dcx, all_dc);
      p.slopes.write(reserve, slopes);
    };
    enqueue(current_library(library).stream, {"cudnnRNNBackwardData_v8", run});
    count("cudnn_recurrences");
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t library, cudnnRNNDescriptor_t network,
                                         cudnnWgradMode_t how, const int32_t*,
                                         cudnnRNNDataDescriptor_t x_handle, const void* x,
                                         cudnnTensorDescriptor_t state, const void* hx,
                                         cudnnRNNDataDescriptor_t y_handle, const void* y,
                                         size_t weight_bytes, void* sums, size_t work_bytes,
                                         void* work, size_t reserve_bytes, void* reserve) {
  return cudnn_call(__func__, [&] {
    require_supported(how == CUDNN_WGRAD_MODE_ADD, "gradients can only be added");
    const Pass p(network, x_handle);
    p.check(y_handle, state, weight_bytes, sums, work_bytes, work);
    p.check_reserve(reserve_bytes, reserve);
    const auto run = [=, cells = p.cells] {
      const Numbers inputs = p.x.read(x);
      const Numbers slopes = p.slopes.read(reserve);
      Numbers earlier = p.read_state(hx);
      std::ranges::copy(p.y.read(y), std::back_inserter(earlier));
      Numbers totals = p.weights.read(sums);
      auto slope = slopes.begin();
      for (int64_t item = 0; item < p.steps * p.batch; ++item) {
        for (int64_t id = 0; id < 2 * cells.gates(); ++id) {
          const Numbers source =
              row(id < cells.gates() ? inputs : earlier, item, cells.columns(id));
          double* matrix = totals.data() + cells.matrix_at(id);
          for (int64_t unit = 0; unit < cells.units; ++unit, ++slope) {
            totals[cells.bias_at(id) + unit] += *slope;
            for (const double element : source) *matrix++ += *slope * element;
          }
        }
      }
      p.weights.write(sums, totals);
    };
    enqueue(current_library(library).stream, {"cudnnRNNBackwardWeights_v8", run});
  });
}

}  // extern "C"
}  // namespace stand_in
