// Many loops in few launches. Each block finds its own loop among the launch's parameters.

#include <cstring>
#include <limits>

#include "backend/cuda/loop.h"

namespace mxrt::cuda {
namespace {

/// The loops so far of one generated kernel.
class Batch {
 public:
  explicit Batch(const LoopLaunch& first)
      : function_(first.function),
        most_(first.most_loops),
        each_(kHeader + first.parameters.size()),
        words_(1 + most_ * each_) {}

  bool takes(const LoopLaunch& loop) const {
    return loop.function == function_ && count() < most_ &&
           (!loop.takes_tickets || blocks_ + loop.grid.x <= kTickets) &&
           blocks_ + loop.grid.x * loop.grid.y <= std::numeric_limits<int32_t>::max();
  }

  void add(const LoopLaunch& loop) {
    const Blocks blocks{static_cast<unsigned>(blocks_), static_cast<unsigned>(loop.grid.x),
                        loop.grid.y};
    Long* to = &words_[1 + count() * each_];
    std::memcpy(to, &blocks, sizeof(blocks));
    std::ranges::copy(loop.parameters, to + kHeader);
    blocks_ += loop.grid.x * loop.grid.y;
    ++words_[0];
  }

  void launch(const Device& device) {
    void* argument = words_.data();
    device.launch_with(function_, {blocks_}, &argument);
  }

 private:
  static constexpr size_t kHeader = sizeof(Blocks) / sizeof(Long);

  size_t count() const { return words_[0]; }

  CUfunction function_;
  size_t most_, each_;
  std::vector<Long> words_;
  int64_t blocks_ = 0;
};

class LoopsKernel final : public Kernel {
 public:
  LoopsKernel(Device& device, const Step& step)
      : device_(&device), input_count_(step.inputs.size()) {
    for (const Step& loop : step.parts()) {
      Part part{try_transpose(device, loop), nullptr, loop.inputs.size(), loop.outputs.size(),
                scratch_bytes_};
      if (!part.alone) {
        part.batched = make_generated_loop(device, loop, true);
        scratch_bytes_ += part.batched->scratch_bytes();
      }
      parts_.push_back(std::move(part));
    }
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }

  void run(const Launch& launch) const override {
    std::vector<Batch> batches;
    const auto collect = [&](const LoopLaunch& loop) {
      const auto open = std::find_if(batches.rbegin(), batches.rend(),
                                     [&](const Batch& batch) { return batch.takes(loop); });
      (open != batches.rend() ? *open : batches.emplace_back(loop)).add(loop);
    };
    auto input = launch.operands.begin();
    auto output = input + static_cast<ptrdiff_t>(input_count_);
    InlineVector<std::byte*> operands;
    for (const Part& part : parts_) {
      operands.clear();
      for (size_t i = 0; i < part.inputs; ++i) operands.push_back(*input++);
      for (size_t i = 0; i < part.outputs; ++i) operands.push_back(*output++);
      const Launch own{operands, launch.scratch + part.scratch_offset, launch.arguments};
      part.alone ? part.alone->run(own) : collect(part.batched->prepare(own));
    }
    for (Batch& batch : batches) batch.launch(*device_);
  }

 private:
  struct Part {
    std::unique_ptr<Kernel> alone;
    std::unique_ptr<GeneratedKernel> batched;
    size_t inputs, outputs;
    int64_t scratch_offset;
  };

  Device* device_;
  size_t input_count_;
  int64_t scratch_bytes_ = 0;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<Kernel> make_loops(Device& device, const Step& step) {
  return std::make_unique<LoopsKernel>(device, step);
}

}  // namespace mxrt::cuda
