#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <thread>

#include "backend/cpu/backend.h"

namespace mxrt::cpu {
namespace {

/// A step on ones, whose results all equal `expected`. It is planned for the calling thread's team.
class OnOnes {
 public:
  OnOnes(const ir::Primitive& primitive, const std::array<compiler::View, 3>& views, float expected)
      : views_(views),
        kernel_(backend().make_kernel({primitive, {views[0], views[1]}, {views[2]}})),
        expected_(expected) {}

  bool is_right() const {
    std::vector<float> a(views_[0].size(), 1);
    std::vector<float> b(views_[1].size(), 1);
    std::vector<float> result(views_[2].size(), -1);
    const compiler::Memory scratch(backend(), kernel_->scratch_bytes());
    const auto bytes = [](std::vector<float>& x) { return reinterpret_cast<std::byte*>(x.data()); };
    const std::array operands{bytes(a), bytes(b), bytes(result)};
    kernel_->run({operands, scratch.data(), {}});
    return std::ranges::count(result, expected_) == std::ssize(result);
  }

 private:
  std::array<compiler::View, 3> views_;
  std::unique_ptr<compiler::Kernel> kernel_;
  float expected_;
};

compiler::View plain(const Shape& shape) {
  return {.shape = shape, .strides = row_major_strides(shape)};
}
compiler::View image(const Shape& shape) {
  return {.shape = shape, .strides = compiler::dense_strides(shape, compiler::channels_last(3))};
}

void expect_all_right(const std::function<void(const std::function<void()>&)>& elsewhere,
                      int planned) {
  // A thread of its own, so that OpenMP's settings end with the test.
  std::thread([&] {
    set_thread_count(planned);
    const ir::Window window{{3}, {1}, {1}, {0}};
    const compiler::View x = image({8, 32, 202});
    const compiler::View weight = plain({32, 32, 3});
    const compiler::View y = image({8, 32, 200});
    const compiler::View square = plain({256, 256});
    const std::array steps{
        OnOnes(ir::Convolution{window, 1}, {x, weight, y}, 32 * 3),
        OnOnes(ir::ConvolutionWeightGradient{window, 1}, {x, y, weight}, 8 * 200),
        OnOnes(ir::MatMul{}, {square, square, square}, 256)};
    elsewhere([&] {
      for (const OnOnes& step : steps) EXPECT_TRUE(step.is_right());
    });
  }).join();
}

TEST(Team, AKernelRunsWhereTheThreadCountIsAnother) {
  for (const int planned : {1, 3}) {
    expect_all_right(
        [](const auto& run) {
          for (const int count : {1, 2, 6}) {
            set_thread_count(count);
            run();
          }
        },
        planned);
  }
}

TEST(Team, AKernelRunsInsideTheProgramsOwnParallelRegion) {
  expect_all_right(
      [](const auto& run) {
#pragma omp parallel num_threads(2)
        run();
      },
      3);
}

TEST(Team, AnotherLibraryMayTurnOnDynamicTeams) {
  expect_all_right(
      [](const auto& run) {
        omp_set_dynamic(1);
        run();
      },
      static_cast<int>(std::thread::hardware_concurrency()) + 2);
}

}  // namespace
}  // namespace mxrt::cpu
