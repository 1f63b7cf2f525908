// A recurrent layer and its gradient, through cuDNN.

#include "ir/recurrence.h"

#include <limits>

#include "backend/cuda/cudnn/graph.h"
#include "backend/cuda/library_kernel.h"
#include "backend/cuda/settings.h"

namespace mxrt::cuda {
namespace {

using ir::Cell;
using Tensor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
using Sequence = Owned<cudnnRNNDataDescriptor_t, cudnnDestroyRNNDataDescriptor>;

constexpr int64_t kAlignment = 256;

/// One layer as cuDNN describes it.
struct Layer {
  Layer(Device& device, const ir::RecurrenceSizes& sizes, DType dtype, bool training)
      : sizes(sizes),
        dtype(dtype),
        mode(training ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE),
        x(sequence(sizes.inputs)),
        y(sequence(sizes.units)) {
    constexpr std::array kCells{CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_LSTM, CUDNN_GRU};
    const int units = static_cast<int>(sizes.units);
    const int batch = static_cast<int>(sizes.batch);
    const bool exact = dtype == DType::kFloat32 && !settings().tf32;
    cudnnSetDropoutDescriptor(no_dropout.get(), device.cudnn(), 0, nullptr, 0, 0);
    cudnnSetRNNDescriptor_v8(cells.get(), CUDNN_RNN_ALGO_STANDARD,
                             kCells[static_cast<size_t>(sizes.cell)], CUDNN_RNN_DOUBLE_BIAS,
                             CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, cudnn_type(dtype),
                             cudnn_type(widened(dtype)),
                             exact            ? CUDNN_FMA_MATH
                             : is_half(dtype) ? CUDNN_TENSOR_OP_MATH
                                              : CUDNN_DEFAULT_MATH,
                             static_cast<int>(sizes.inputs), units, units, 1, no_dropout.get(), 0);
    cudnnSetTensorNdDescriptor(state.get(), cudnn_type(dtype), 3,
                               std::array{1, batch, units}.data(),
                               std::array{batch * units, units, 1}.data());
    cudnnGetRNNWeightSpaceSize(device.cudnn(), cells.get(), &weight_bytes);
    cudnnGetRNNTempSpaceSizes(device.cudnn(), cells.get(), mode, x.get(), &work_bytes,
                              &reserve_bytes);
  }

  Sequence sequence(int64_t width) const {
    Sequence description(output_of(cudnnCreateRNNDataDescriptor));
    const std::vector<int> lengths(sizes.batch, static_cast<int>(sizes.steps));
    cudnnSetRNNDataDescriptor(
        description.get(), cudnn_type(dtype), CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, lengths[0],
        static_cast<int>(sizes.batch), static_cast<int>(width), lengths.data(), nullptr);
    return description;
  }

  ir::RecurrenceSizes sizes;
  DType dtype;
  cudnnForwardMode_t mode;
  Owned<cudnnDropoutDescriptor_t, cudnnDestroyDropoutDescriptor> no_dropout{
      output_of(cudnnCreateDropoutDescriptor)};
  Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor> cells{output_of(cudnnCreateRNNDescriptor)};
  Tensor state{output_of(cudnnCreateTensorDescriptor)};
  Sequence x, y;
  size_t weight_bytes = 0;
  size_t work_bytes = 0;
  size_t reserve_bytes = 0;
};

/// Its scratch holds the weights as cuDNN arranges them, and cuDNN's own workspace. For a gradient
/// the weights' gradients and a copy of the reserve space follow.
class RecurrenceKernel final : public LibraryKernel {
 public:
  RecurrenceKernel(Device& device, Layer layer, bool backward)
      : device_(&device), layer_(std::move(layer)), backward_(backward) {
    for (const size_t bytes :
         {layer_.weight_bytes, layer_.work_bytes, layer_.weight_bytes, layer_.reserve_bytes})
      scratch_.push_back(scratch_.back() + round_up(static_cast<int64_t>(bytes), kAlignment));
    find_pieces();
  }

  int64_t scratch_bytes() const override { return scratch_[backward_ ? 4 : 2]; }

  void run(const Launch& launch) const override {
    clear(launch.scratch);
    for (const Piece& piece : pieces_) {
      device_->copy(launch.scratch + piece.theirs, launch.operands[piece.operand] + piece.ours,
                    piece.bytes);
    }
    if (backward_) {
      run_backward(launch);
    } else {
      run_forward(launch);
    }
  }

 private:
  /// One gate's matrix or bias: its offset in an operand, and in cuDNN's weight space.
  struct Piece {
    size_t operand;
    int64_t ours, theirs, bytes;
  };

  int64_t bytes(int64_t elements) const { return elements * size_of(layer_.dtype); }
  void clear(std::byte* weights) const {
    cuMemsetD8Async(address_of(weights), 0, layer_.weight_bytes, device_->stream());
  }
  /// The cell's state after a hidden state. Only an LSTM has one.
  std::byte* memory_after(const Launch& launch, size_t hidden) const {
    return layer_.sizes.cell == Cell::kLstm ? launch.operands[hidden + 1] : nullptr;
  }

  void find_pieces() {
    const ir::RecurrenceSizes& sizes = layer_.sizes;
    const int64_t gates = ir::gate_count(sizes.cell);
    const Loan space(*device_, static_cast<int64_t>(layer_.weight_bytes));
    const Tensor matrix_shape(output_of(cudnnCreateTensorDescriptor));
    const Tensor bias_shape(output_of(cudnnCreateTensorDescriptor));
    for (int id = 0; id < 2 * gates; ++id) {
      void* matrix = nullptr;
      void* bias = nullptr;
      cudnnGetRNNWeightParams(device_->cudnn(), layer_.cells.get(), 0, layer_.weight_bytes,
                              space.data(), id, matrix_shape.get(), &matrix, bias_shape.get(),
                              &bias);
      const auto add = [&](size_t operand, int64_t index, void* theirs, int64_t elements) {
        pieces_.push_back({operand, index * bytes(elements),
                           static_cast<std::byte*>(theirs) - space.data(), bytes(elements)});
      };
      const bool recurrent = id >= gates;
      // cuDNN has a GRU's reset gate before its update gate.
      const bool gru = sizes.cell == Cell::kGru;
      const int64_t gate = gru && id % gates < 2 ? 1 - id % gates : id % gates;
      add(recurrent ? 2 : 1, gate, matrix, sizes.units * (recurrent ? sizes.units : sizes.inputs));
      if (!recurrent || (gru && gate == 2)) add(3, recurrent ? 3 : gate, bias, sizes.units);
    }
  }

  void run_forward(const Launch& launch) const {
    const Layer& l = layer_;
    const auto& at = launch.operands;
    const size_t last = l.sizes.result(1);
    cudnnRNNForward(device_->cudnn(), l.cells.get(), l.mode, nullptr, l.x.get(), at[0], l.y.get(),
                    at[l.sizes.result(0)], l.state.get(), at[4], at[last], l.state.get(),
                    memory_after(launch, 4), memory_after(launch, last), l.weight_bytes,
                    launch.scratch, l.work_bytes, launch.scratch + scratch_[1], l.reserve_bytes,
                    l.reserve_bytes > 0 ? at[l.sizes.reserve()] : nullptr);
  }

  void run_backward(const Launch& launch) const {
    const Layer& l = layer_;
    const ir::RecurrenceSizes& sizes = l.sizes;
    const auto& at = launch.operands;
    std::byte* work = launch.scratch + scratch_[1];
    std::byte* sums = launch.scratch + scratch_[2];
    // cuDNN writes to the reserve space, which a second backward pass needs as it was.
    std::byte* reserve = launch.scratch + scratch_[3];
    device_->copy(reserve, at[sizes.reserve()], static_cast<int64_t>(l.reserve_bytes));
    cudnnRNNBackwardData_v8(
        device_->cudnn(), l.cells.get(), nullptr, l.y.get(), at[sizes.result(0)],
        at[sizes.head_gradient(0)], l.x.get(), at[sizes.gradient(0)], l.state.get(), at[4],
        at[sizes.head_gradient(1)], at[sizes.gradient(4)], l.state.get(), memory_after(launch, 4),
        memory_after(launch, sizes.head_gradient(1)), memory_after(launch, sizes.gradient(4)),
        l.weight_bytes, launch.scratch, l.work_bytes, work, l.reserve_bytes, reserve);
    clear(sums);
    cudnnRNNBackwardWeights_v8(device_->cudnn(), l.cells.get(), CUDNN_WGRAD_MODE_ADD, nullptr,
                               l.x.get(), at[0], l.state.get(), at[4], l.y.get(),
                               at[sizes.result(0)], l.weight_bytes, sums, l.work_bytes, work,
                               l.reserve_bytes, reserve);
    for (const Piece& piece : pieces_)
      device_->copy(at[sizes.gradient(piece.operand)] + piece.ours, sums + piece.theirs,
                    piece.bytes);
  }

  Device* device_;
  Layer layer_;
  bool backward_;
  Ints scratch_{0};
  std::vector<Piece> pieces_;
};

}  // namespace

Objection object_to_recurrence(Device& device, const ir::Node& node, const ir::Values& operands) {
  const ir::RecurrenceSizes sizes(ir::cell_of(node.primitive), operands[0].shape(),
                                  operands[2].shape());
  const DType dtype = node.type.dtype;
  constexpr int64_t kLongestSequence = 65535;
  if (dtype == DType::kBfloat16) return "cuDNN's recurrent layers take no bfloat16";
  if (sizes.steps > kLongestSequence || sizes.reserve_size() > std::numeric_limits<int>::max())
    return "it is too large for cuDNN";
  // The answer is the same for a layer and its gradient, since one reads the other's reserve space.
  try {
    const auto needed = static_cast<int64_t>(Layer(device, sizes, dtype, true).reserve_bytes);
    const bool fits = needed <= sizes.reserve_size() * size_of(dtype);
    return fits ? "" : "cuDNN needs more reserve space than is set aside";
  } catch (const LibraryError& error) {
    return error.what();
  }
}

std::unique_ptr<LibraryKernel> make_recurrence(Device& device, const Step& step) {
  const auto& primitive = step.primitive();
  const auto* forward = std::get_if<ir::Recurrence>(&primitive);
  Layer layer(device, {ir::cell_of(primitive), step.inputs[0].shape, step.inputs[2].shape},
              step.outputs[0].dtype, forward == nullptr || forward->keeps_reserve);
  return std::make_unique<RecurrenceKernel>(device, std::move(layer), forward == nullptr);
}

}  // namespace mxrt::cuda
