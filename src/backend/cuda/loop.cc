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

  LoopLaunch prepare(std::span<std::byte* const> operands, const compiler::Arguments& arguments,
                     int64_t splits, int64_t split_stride) const {
    Geometry geometry = nest_.geometry;
    geometry.split_stride = split_stride;
    constexpr size_t kHeader = sizeof(Geometry) / sizeof(Long);
    LoopLaunch launch{function_, {nest_.kept_blocks(), splits}, {}, generated_.most_loops()};
    auto& parameters = launch.parameters;
    parameters.resize(kHeader);
    std::memcpy(parameters.data(), &geometry, sizeof(Geometry));
    parameters.insert(parameters.end(), generated_.words.begin(), generated_.words.end());
    Long* words = parameters.data() + kHeader;
    for (size_t i = 0; i < operands.size(); ++i)
      words[i] = static_cast<Long>(address_of(operands[i]));
    if (!generated_.argument_words.empty()) {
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

/// A loop whose walk is shared among `splits` blocks. Each writes reductions of its own.
class LoopKernel final : public StagedLoop {
 public:
  LoopKernel(Device& device, Step step, bool batched)
      : StagedLoop(device),
        step_(std::move(step)),
        batched_(batched),
        wide_(device, step_, true, batched) {}

  int64_t resident_blocks() const { return wide_.resident_blocks(); }
  void split(int64_t splits, int64_t stride) {
    splits_ = std::clamp<int64_t>(splits, 1, kMostSplits);
    split_stride_ = stride;
  }

  void visit_launches(const Launch& launch, const Visitor& visit) const override {
    // An array that is a view of another may start anywhere.
    const bool aligned = wide_.suits(launch.operands);
    if (!aligned && !narrow_) narrow_.emplace(*device_, step_, false, batched_);
    LoopLaunch prepared = (aligned ? wide_ : *narrow_)
                              .prepare(launch.operands, launch.arguments, splits_, split_stride_);
    visit(prepared);
  }

 private:
  Step step_;
  bool batched_;
  Variant wide_;
  mutable std::optional<Variant> narrow_;
  int64_t splits_ = 1;
  int64_t split_stride_ = 0;
};

View with_leading_axis(View view, int64_t size, int64_t stride) {
  view.shape.insert(view.shape.begin(), size);
  view.strides.insert(view.strides.begin(), stride);
  return view;
}

/// A reduction with too few outputs to fill the GPU. Blocks leave partial results in the scratch,
/// and a second loop joins them. Unlike atomics, this gives the same bits every time.
class SplitReduction final : public StagedLoop {
 public:
  SplitReduction(Device& device, const Step& whole, const Nest& nest, bool batched)
      : StagedLoop(device) {
    const auto& loop = std::get<Loop>(whole.work);
    Step first = whole;
    for (size_t i = 0; i < loop.results.size(); ++i) {
      if (!loop.results[i].reducer) continue;
      reduced_.push_back(whole.inputs.size() + i);
      View& partial = first.outputs[i];
      partial.strides = compiler::dense_strides(partial.shape, loop.order);
      partial.dtype = working_dtype(partial.dtype);
    }
    const std::vector<const View*> partials = first.operands();
    const int64_t size = partials[reduced_[0]]->size();
    first_ = std::make_unique<LoopKernel>(device, first, batched);
    // One full wave of blocks, unless that leaves float32 sums too long to stay precise.
    constexpr int64_t kFewestSteps = 8;
    constexpr int64_t kMostSteps = 4096;
    const int64_t splits = std::min(
        std::max(
            {std::min(first_->resident_blocks() / nest.kept_blocks(), nest.steps() / kFewestSteps),
             ceil_div(nest.steps(), kMostSteps), int64_t{1}}),
        kMostSplits);
    first_->split(splits, size);
    partial_bytes_ = round_up(splits * size * size_of(DType::kFloat64), kVectorBytes);

    Loop join{with_leading_axis(*partials[reduced_[0]], splits, size).shape, {0}, {}, {}};
    for (const int64_t axis : loop.order) join.order.push_back(axis + 1);
    Step second;
    for (const size_t operand : reduced_) {
      const size_t i = operand - whole.inputs.size();
      join.results.push_back({static_cast<int>(join.program.size()), loop.results[i].reducer});
      join.program.push_back({ir::Input{}, {}, partials[operand]->dtype});
      second.inputs.push_back(with_leading_axis(*partials[operand], splits, size));
      second.outputs.push_back(with_leading_axis(whole.outputs[i], 1, 0));
    }
    second.work = std::move(join);
    second_ = std::make_unique<LoopKernel>(device, std::move(second), batched);
  }

  int64_t scratch_bytes() const override { return std::ssize(reduced_) * partial_bytes_; }

  void visit_launches(const Launch& launch, const Visitor& visit) const override {
    std::vector<std::byte*> first(launch.operands.begin(), launch.operands.end());
    std::vector<std::byte*> second(2 * reduced_.size());
    for (size_t i = 0; i < reduced_.size(); ++i) {
      second[i] = launch.scratch + i * partial_bytes_;
      second[reduced_.size() + i] = std::exchange(first[reduced_[i]], second[i]);
    }
    first_->visit_launches({first, nullptr, launch.arguments}, visit);
    second_->visit_launches({second, nullptr, launch.arguments}, [&](LoopLaunch& joining) {
      joining.is_second = true;
      visit(joining);
    });
  }

 private:
  std::vector<size_t> reduced_;
  int64_t partial_bytes_ = 0;
  std::unique_ptr<LoopKernel> first_;
  std::unique_ptr<LoopKernel> second_;
};

}  // namespace

void StagedLoop::run(const Launch& launch) const {
  visit_launches(launch, [&](LoopLaunch& loop) {
    void* argument = loop.parameters.data();
    device_->launch_with(loop.function, loop.grid, &argument);
  });
}

std::unique_ptr<Kernel> make_loop(Device& device, const Step& step) {
  if (std::unique_ptr<Kernel> transpose = try_transpose(device, step)) return transpose;
  return make_staged_loop(device, step, false);
}

std::unique_ptr<StagedLoop> make_staged_loop(Device& device, const Step& step, bool batched) {
  const Nest nest(step, true);
  if (nest.holds_rows) return std::make_unique<LoopKernel>(device, step, batched);
  if (nest.reduces) {
    const bool few_blocks = nest.kept_blocks() < int64_t{2} * device.multiprocessors();
    if (nest.steps() > (few_blocks ? 16 : 4096))
      return std::make_unique<SplitReduction>(device, step, nest, batched);
    return std::make_unique<LoopKernel>(device, step, batched);
  }
  auto kernel = std::make_unique<LoopKernel>(device, step, batched);
  if (nest.steps() > 1) {
    // Walks long enough to repay what they load once, but enough of them to fill the GPU.
    constexpr int64_t kUsualSteps = 8;
    kernel->split(
        std::max(ceil_div(nest.steps(), kUsualSteps),
                 std::min(ceil_div(kernel->resident_blocks(), nest.kept_blocks()), nest.steps())),
        0);
  }
  return kernel;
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
