#include "backend/cuda/cudnn/race.h"

#include "backend/cuda/cudnn/trial.h"
#include "base/fallbacks.h"

namespace mxrt::cuda {
namespace {

bool sums_in_full(const CudnnPlan::Pointer& plan) {
  return !plan->engine().has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION);
}

/// Whether they differ, in the mean of squares, by no more than one rounding to the half type.
bool agree(const std::vector<double>& actual, const std::vector<double>& expected, DType dtype) {
  const double rounding = dtype == DType::kFloat16 ? 0x1p-11 : 0x1p-8;
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  return size > 0 && error <= rounding * rounding * size;
}

}  // namespace

CudnnPlan::Pointer race(Device& device, const CudnnPlan::Wishes& wishes,
                        std::vector<CudnnPlan::Pointer> entrants) {
  if (entrants.empty()) return nullptr;
  int64_t workspace_bytes = 0;
  for (const auto& plan : entrants)
    workspace_bytes = std::max(workspace_bytes, plan->workspace_bytes());
  const Trial trial(device, wishes.dtype, wishes.counts, workspace_bytes);
  if (!trial.has_memory()) {
    count_fallback(wishes.work, "cuDNN's first choice", "there was no memory to time its plans");
    return nullptr;
  }
  trial.fill_randomly();
  const auto time = [&](const CudnnPlan& plan, int runs) {
    const Stopwatch watch(device.stream(), [&] {
      for (int run = 0; run < runs; ++run) plan.run(device, trial.operands(), trial.workspace());
    });
    return watch.microseconds() / runs;
  };

  constexpr int kRuns = 3;
  constexpr int64_t kCompared = int64_t{1} << 16;
  const bool has_doubtful = !std::ranges::stable_partition(entrants, sums_in_full).empty();
  std::vector<double> expected;
  CudnnPlan::Pointer winner;
  double best = std::numeric_limits<double>::infinity();
  for (const CudnnPlan::Pointer& plan : entrants) {
    try {
      time(*plan, 1);  // loads the kernel
      if (!sums_in_full(plan)) {
        if (!agree(trial.read_output(kCompared), expected, wishes.dtype)) continue;
      } else if (has_doubtful && expected.empty()) {
        expected = trial.read_output(kCompared);
      }
      if (time(*plan, 1) > 2 * best) continue;
      if (const double taken = time(*plan, kRuns); taken < best) {
        best = taken;
        winner = plan;
      }
    } catch (const LibraryError& error) {
      count_fallback(wishes.work, kNextPlan, error.what());
      plan->give_up(device);
    }
  }
  return winner;
}

}  // namespace mxrt::cuda
