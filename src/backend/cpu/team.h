#pragma once

// The size of the OpenMP team. oneDNN divides its work by the size that is asked for, and leaves
// undone the shares of threads that never come. So we ask only for what OpenMP will grant.

#include <functional>

namespace mxrt::cpu {

/// Runs `work` where a parallel region has exactly `threads`, an earlier `thread_count()` of any
/// thread.
void with_team_of(int threads, const std::function<void()>& work);

}  // namespace mxrt::cpu
