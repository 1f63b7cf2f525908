#include "driver/grid.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "driver/fiber.h"
#include "machine/call.h"
#include "machine/memory.h"

namespace stand_in {
namespace {

enum class State : uint8_t { kNew, kReady, kAtBarrier, kAtShuffle, kDone };

struct Thread {
  Index index{};
  State state = State::kNew;
  void* fiber = nullptr;
  int barrier_line = 0;
  unsigned mask = 0;
  unsigned source_lane = 0;
  unsigned long long offered = 0;
  unsigned long long received = 0;
};

uint64_t volume(Index size) { return uint64_t{size.x} * size.y * size.z; }

Index unravel(uint64_t flat, Index size) {
  return {static_cast<unsigned>(flat % size.x), static_cast<unsigned>(flat / size.x % size.y),
          static_cast<unsigned>(flat / size.x / size.y)};
}

class Block {
 public:
  Block(Runtime& runtime, const Kernel& kernel, const Grid& grid, void* const* arguments)
      : runtime_(runtime),
        kernel_(kernel),
        arguments_(arguments),
        reversed_(grid.reversed),
        threads_(volume(grid.threads)) {
    for (size_t i = 0; i < threads_.size(); ++i) threads_[i].index = unravel(i, grid.threads);
    runtime.block_size = grid.threads;
    runtime.grid_size = grid.blocks;
    runtime.barrier = barrier;
    runtime.shuffle = shuffle;
  }

  uint64_t in_order(uint64_t i, uint64_t count) const { return reversed_ ? count - 1 - i : i; }

  void run() {
    active = this;
    stacks_taken_ = 0;
    for (Thread& thread : threads_) thread.state = State::kNew;
    const size_t warps = (threads_.size() + kWarpSize - 1) / kWarpSize;
    do {
      for (size_t i = 0; i < warps; ++i) {
        const auto rest = std::span(threads_).subspan(in_order(i, warps) * kWarpSize);
        run_warp(rest.first(std::min<size_t>(kWarpSize, rest.size())));
      }
    } while (release_barrier());
  }

 private:
  static void start() {
    active->kernel_.call(active->arguments_);
    active->pause(State::kDone);
  }

  static void barrier(int line) {
    active->running_->barrier_line = line;
    active->pause(State::kAtBarrier);
  }

  static unsigned long long shuffle(unsigned mask, unsigned long long bits, unsigned source_lane) {
    Thread& thread = *active->running_;
    thread.mask = mask;
    thread.offered = bits;
    thread.source_lane = source_lane;
    active->pause(State::kAtShuffle);
    return thread.received;
  }

  void pause(State state) {
    running_->state = state;
    switch_fiber(&running_->fiber, scheduler_);
  }

  void resume(Thread& thread) {
    const bool is_new = thread.state == State::kNew;
    if (!is_new && thread.state != State::kReady) return;
    if (is_new) thread.fiber = new_fiber(stacks_taken_, start);
    running_ = &thread;
    runtime_.thread = thread.index;
    switch_fiber(&scheduler_, thread.fiber);
    if (is_new && thread.state != State::kDone) ++stacks_taken_;
  }

  void run_warp(std::span<Thread> warp) {
    do {
      for (size_t i = 0; i < warp.size(); ++i) resume(warp[in_order(i, warp.size())]);
    } while (exchange(warp));
  }

  // A lane that has returned, or that does not exist, offers poison.
  static bool exchange(std::span<Thread> warp) {
    if (std::ranges::count(warp, State::kAtShuffle, &Thread::state) == 0) return false;
    for (Thread& lane : warp) {
      if (lane.state == State::kDone) continue;
      require(lane.state == State::kAtShuffle, CUDA_ERROR_LAUNCH_FAILED,
              "deadlock: part of a warp waits at a shuffle, and part at a barrier");
      require(lane.mask == ~0U, CUDA_ERROR_LAUNCH_FAILED, "only full masks are imitated");
      const bool present =
          lane.source_lane < warp.size() && warp[lane.source_lane].state != State::kDone;
      lane.received = present ? warp[lane.source_lane].offered : ~0ULL;
      lane.state = State::kReady;
    }
    return true;
  }

  // As on a GPU, a barrier does not wait for threads that have returned.
  bool release_barrier() {
    const Thread* first = nullptr;
    for (Thread& thread : threads_) {
      if (thread.state != State::kAtBarrier) continue;
      if (!first) first = &thread;
      require(thread.barrier_line == first->barrier_line, CUDA_ERROR_LAUNCH_FAILED,
              "deadlock: the threads of a block wait at different barriers");
      thread.state = State::kReady;
    }
    return first != nullptr;
  }

  static inline Block* active = nullptr;

  Runtime& runtime_;
  const Kernel& kernel_;
  void* const* arguments_;
  bool reversed_;
  std::vector<Thread> threads_;
  Thread* running_ = nullptr;
  void* scheduler_ = nullptr;
  size_t stacks_taken_ = 0;
};

}  // namespace

void run_grid(const Module& module, const Kernel& kernel, const Grid& grid,
              void* const* arguments) {
  constexpr auto kPoisonByte = static_cast<char>(kPoison);
  constexpr size_t kWatchedBytes = 256;
  Runtime& runtime = module.runtime();
  const std::span<char> static_shared = module.static_shared();
  const std::span<char> dynamic_shared(
      runtime.dynamic_shared,
      std::min<size_t>(grid.dynamic_shared_bytes + kWatchedBytes, kMostSharedBytes));

  Block block(runtime, kernel, grid, arguments);
  const uint64_t blocks = volume(grid.blocks);
  for (uint64_t i = 0; i < blocks; ++i) {
    runtime.block = unravel(block.in_order(i, blocks), grid.blocks);
    std::ranges::fill(static_shared, kPoisonByte);
    std::ranges::fill(dynamic_shared, kPoisonByte);
    block.run();
    const auto beyond = dynamic_shared.subspan(grid.dynamic_shared_bytes);
    require(std::ranges::count(beyond, kPoisonByte) == std::ssize(beyond),
            CUDA_ERROR_ILLEGAL_ADDRESS, "wrote past the end of its dynamic shared memory");
  }
}

}  // namespace stand_in
