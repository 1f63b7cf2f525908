// Launches generated loops.

#include "backend/cuda/loop.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace mxrt::cuda {
namespace {

using compiler::Loop;

constexpr int64_t kMostSplits = 65535;  // the limit of a grid's second axis

/// One generated kernel.
class Variant {
 public:
  Variant(Device& device, const Step& step, bool vectors, bool batched)
      : device_(&device),
        nest_(step, vectors),
        generated_(generate_loop(std::get<Loop>(step.work), nest_, batched)),
        function_(device.function(std::exchange(generated_.source, {}),
                                  batched ? "mxrt_loops" : "mxrt_loop")) {
    for (size_t i = 0; i < nest_.dtypes.size(); ++i) alignments_.push_back(nest_.alignment(i));
  }

  bool suits(std::span<std::byte* const> operands) const {
    return std::equal(operands.begin(), operands.end(), alignments_.begin(), is_aligned);
  }

  int64_t resident_blocks() const {
    return int64_t{device_->multiprocessors()} *
           std::max(output_of(cuOccupancyMaxActiveBlocksPerMultiprocessor, function_, kThreads, 0),
                    1);
  }

  const Nest& nest() const { return nest_; }
  int64_t reductions() const { return generated_.reductions; }

  LoopLaunch prepare(const Launch& given, int64_t splits, int64_t partial_bytes) const {
    const auto& [operands, scratch, arguments] = given;
    Geometry geometry = nest_.geometry;
    geometry.partial_bytes = partial_bytes;
    constexpr size_t kHeader = sizeof(Geometry) / sizeof(Long);
    LoopLaunch launch{
        function_, {nest_.kept_blocks(), splits}, {}, generated_.most_loops(), partial_bytes > 0};
    auto& parameters = launch.parameters;
    parameters.resize(kHeader);
    std::memcpy(parameters.data(), &geometry, sizeof(Geometry));
    parameters.insert(parameters.end(), generated_.words.begin(), generated_.words.end());
    Long* words = parameters.data() + kHeader;
    for (size_t i = 0; i < operands.size(); ++i)
      words[i] = static_cast<Long>(address_of(operands[i]));
    if (const std::optional<size_t> at = generated_.split_words) {
      words[*at] = static_cast<Long>(address_of(scratch));
      words[*at + 1] = static_cast<Long>(address_of(device_->tickets()));
    }
    if (const std::optional<size_t> at = generated_.key_words) {
      words[*at] = static_cast<Long>(arguments.random.seed);
      words[*at + 1] = static_cast<Long>(arguments.random.offset);
    }
    if (!generated_.argument_words.empty() || generated_.key_words) {
      const Long* live = device_->live_arguments();
      words[operands.size()] = static_cast<Long>(address_of(live));
      for (const size_t i : generated_.argument_words) {
        if (live == nullptr) words[i] = std::bit_cast<Long>(arguments.scalars[words[i]]);
      }
    }
    return launch;
  }

 private:
  Device* device_;
  Nest nest_;
  GeneratedLoop generated_;
  CUfunction function_;
  Ints alignments_;
};

/// A loop whose walk may be split among several blocks. They then leave their reductions in the
/// scratch, and the last joins them. Unlike atomic additions, this gives the same bits every time.
class LoopKernel final : public GeneratedKernel {
 public:
  LoopKernel(Device& device, Step step, bool batched)
      : GeneratedKernel(device),
        step_(std::move(step)),
        batched_(batched),
        wide_(device, step_, true, batched),
        splits_(std::clamp<int64_t>(choose_splits(), 1, kMostSplits)) {
    const Nest& nest = wide_.nest();
    if (splits_ == 1 || !nest.reduces) return;
    const int64_t results = nest.geometry.kept * (nest.axes[0].walked ? 1 : nest.lanes);
    partial_bytes_ = round_up(splits_ * results * size_of(DType::kFloat64), kVectorBytes);
  }

  int64_t scratch_bytes() const override { return wide_.reductions() * partial_bytes_; }

  LoopLaunch prepare(const Launch& launch) const override {
    // An array that is a view of another may start anywhere.
    const bool aligned = wide_.suits(launch.operands);
    if (!aligned && !narrow_) narrow_.emplace(*device_, step_, false, batched_);
    return (aligned ? wide_ : *narrow_).prepare(launch, splits_, partial_bytes_);
  }

 private:
  int64_t choose_splits() const {
    const Nest& nest = wide_.nest();
    const int64_t steps = nest.steps();
    const int64_t blocks = nest.kept_blocks();
    if (nest.holds_rows || steps <= 1) return 1;
    constexpr int64_t kUsualSteps = 8;
    if (!nest.reduces) {
      // Walks long enough to repay what they load once, but enough of them to fill the GPU.
      return std::max(ceil_div(steps, kUsualSteps),
                      std::min(ceil_div(wide_.resident_blocks(), blocks), steps));
    }
    // One full wave of blocks, unless that leaves float32 sums too long to stay precise.
    constexpr int64_t kMostSteps = 4096;
    const bool fills_gpu = blocks >= int64_t{2} * device_->multiprocessors();
    if (steps <= (fills_gpu ? kMostSteps : 2 * kUsualSteps) ||
        std::max(blocks, Nest(step_, false).kept_blocks()) > kTickets)
      return 1;
    return std::max(std::min(wide_.resident_blocks() / blocks, steps / kUsualSteps),
                    ceil_div(steps, kMostSteps));
  }

  Step step_;
  bool batched_;
  Variant wide_;
  mutable std::optional<Variant> narrow_;
  int64_t splits_;
  int64_t partial_bytes_ = 0;
};

}  // namespace

void GeneratedKernel::run(const Launch& launch) const {
  LoopLaunch loop = prepare(launch);
  void* argument = loop.parameters.data();
  device_->launch_with(loop.function, loop.grid, &argument);
}

std::unique_ptr<Kernel> make_loop(Device& device, const Step& step) {
  if (std::unique_ptr<Kernel> transpose = try_transpose(device, step)) return transpose;
  return make_generated_loop(device, step, false);
}

std::unique_ptr<GeneratedKernel> make_generated_loop(Device& device, const Step& step,
                                                     bool batched) {
  return std::make_unique<LoopKernel>(device, step, batched);
}

std::unique_ptr<Kernel> make_post_ops(Device& device, const View& output, PostOps post_ops) {
  Step step = compiler::copy_step(output, output);
  auto& loop = std::get<Loop>(step.work);
  int& latest = loop.results[0].instruction;
  const auto append = [&](ir::Primitive primitive, ir::Ids operands) {
    loop.program.push_back({std::move(primitive), std::move(operands), output.dtype});
    return static_cast<int>(loop.program.size()) - 1;
  };
  const auto add = [&](const View& view) {
    step.inputs.push_back(view);
    latest = append(ir::Elementwise{ir::Fn::add}, {latest, append(ir::Input{}, {})});
  };
  if (post_ops.bias) {
    View bias = output;
    bias.strides.assign(output.rank(), 0);
    bias.strides[1] = 1;
    add(bias);
  }
  if (post_ops.residual) add(output);
  if (post_ops.relu) latest = append(ir::Elementwise{ir::Fn::relu}, {latest});
  return make_loop(device, step);
}

}  // namespace mxrt::cuda
