#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "indexing.inc"
    ;

/// One thread may add this many terms. Sums of segments would save less than their launch costs.
constexpr int64_t kLongestUnsegmented = 256;

/// A gather that moves `bytes` with each thread.
class Gathering {
 public:
  Gathering(Device& device, const Step& step, int64_t bytes)
      : device_(&device), limit_(step.inputs[0].shape[1]), bytes_(bytes) {
    Shape shape = step.inputs[1].shape;
    shape[2] = shape[2] * size_of(step.outputs[0].dtype) / bytes;
    picks_ = lines_of(shape, step.inputs[1].strides);
  }

  void operator()(const Launch& launch) const {
    if (function_ == nullptr)
      function_ = device_->function(sized_alias(bytes_) + kSource, "mxrt_gather");
    device_->launch(function_, grid_for(picks_.elements), launch.operands[0], launch.operands[1],
                    launch.operands[2], picks_, limit_, device_->fault());
  }

 private:
  Device* device_;
  Lines picks_{};
  Long limit_;
  int64_t bytes_;
  mutable CUfunction function_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernel> make_gather(Device& device, const Step& step) {
  const View& indices = step.inputs[1];
  const int64_t element = size_of(step.outputs[0].dtype);
  const Gathering narrow(device, step, element);
  if (indices.strides[2] != 0 || indices.shape[2] * element % kVectorBytes != 0)
    return kernel_from(narrow);
  return kernel_from([narrow, wide = Gathering(device, step, kVectorBytes)](const Launch& launch) {
    (is_aligned(launch.operands[0]) && is_aligned(launch.operands[2]) ? wide : narrow)(launch);
  });
}

std::unique_ptr<Kernel> make_scatter(Device& device, const Step& step, ir::Combine combine) {
  const View& indices = step.inputs[1];
  const DType dtype = step.outputs[0].dtype;
  const auto copy_base = [&device,
                          bytes = step.outputs[0].size() * size_of(dtype)](const Launch& launch) {
    device.copy(launch.operands[3], launch.operands[0], bytes);
  };
  if (indices.size() == 0) return kernel_from(copy_base);

  const bool adds = combine == ir::Combine::kAdd;
  const std::string source =
      adds ? join_text("#define SCATTER_ADDS 1\n", type_aliases(dtype), kSource)
           : join_text("#define SCATTER_ADDS 0\n", sized_alias(size_of(dtype)), kSource);
  CUfunction scatter = device.function(source, "mxrt_scatter");
  // Lines of indices that are one and the same memory are sorted once.
  View keys = indices;
  for (const int axis : {0, 2}) {
    if (keys.strides[axis] == 0) keys.shape[axis] = 1;
  }
  const View order = compiler::broadcast(
      {.shape = keys.shape, .strides = row_major_strides(keys.shape)}, indices.shape);
  const std::shared_ptr<Kernel> sort =
      keys.shape[1] > 1 ? make_arg_sort(device, keys, false, keys.shape[1]) : nullptr;
  const int64_t order_bytes = keys.size() * size_of(DType::kInt64);
  const Lines picks = lines_of(indices.shape, indices.strides);
  const Lines sorted = lines_of(order.shape, order.strides);

  // Each level has the sums of segments of the one before.
  std::vector<Lines> levels;
  int64_t sums_bytes = 0;
  const int64_t sum_bytes = size_of(working_dtype(dtype));
  for (Shape shape = indices.shape; adds && shape[1] > kLongestUnsegmented;) {
    shape[1] /= kScatterSegment;
    levels.push_back(lines_of(shape, row_major_strides(shape)));
    sums_bytes += levels.back().elements * sum_bytes;
  }
  CUfunction add_segments = adds ? device.function(source, "mxrt_scatter_segments") : nullptr;

  const auto run = [=, &device, limit = step.outputs[0].shape[1]](const Launch& launch) {
    copy_base(launch);
    const std::byte* positions = sort ? launch.scratch : nullptr;
    // The sort is done with its scratch before the sums are written there.
    std::byte* sums = sort ? launch.scratch + order_bytes : nullptr;
    if (sort) sort->run({std::array{launch.operands[1], launch.scratch}, sums, launch.arguments});
    const std::byte* terms = nullptr;
    std::byte* next = sums;
    Long span = 1;
    for (const Lines& level : levels) {
      span *= kScatterSegment;
      device.launch(add_segments, grid_for(level.elements), launch.operands[1], positions,
                    launch.operands[2], terms, next, picks, sorted, level, span);
      terms = next;
      next += level.elements * sum_bytes;
    }
    device.launch(scatter, grid_for(picks.elements), launch.operands[1], positions,
                  launch.operands[2], launch.operands[3], picks, sorted, limit, device.fault(),
                  sums, Long{std::ssize(levels)}, Long{indices.shape[0] * indices.shape[2]});
  };
  return kernel_from(run, sort ? order_bytes + std::max(sort->scratch_bytes(), sums_bytes) : 0);
}

}  // namespace mxrt::cuda
