#include "backend/cpu/team.h"

#include <omp.h>

#include <atomic>
#include <future>

#include "backend/cpu/backend.h"
#include "backend/cpu/quota.h"
#include "base/error.h"

namespace mxrt::cpu {
namespace {

std::atomic<int>& thread_limit() {
  static std::atomic<int> limit = [] {
    int wanted = 0;
    if (const char* given = std::getenv("MXNET_OMP_MAX_THREADS")) {
      wanted = static_cast<int>(std::strtol(given, nullptr, 10));
    } else if (std::getenv("OMP_NUM_THREADS") == nullptr) {
      wanted = core_quota();  // OpenMP's own default follows the affinity mask alone
    }
    return wanted > 0 ? std::min(wanted, omp_get_thread_limit()) : omp_get_thread_limit();
  }();
  return limit;
}

/// oneDNN starts none inside another team, such as that of a program which calls the C API.
bool can_start_team() { return omp_in_parallel() == 0 && omp_get_max_active_levels() > 0; }

class TeamSize {
 public:
  explicit TeamSize(int threads) {
    omp_set_dynamic(0);
    omp_set_num_threads(threads);
  }
  ~TeamSize() { omp_set_num_threads(before_); }
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace

int thread_count() {
  // OpenMP keeps these settings for each thread, and other libraries may change them.
  const int asked = omp_get_max_threads();
  if (asked == 1) return 1;
  const int granted = can_start_team() ? std::min<int>(asked, thread_limit()) : 1;
  if (granted != asked) omp_set_num_threads(granted);
  if (omp_get_dynamic() != 0) omp_set_dynamic(0);
  return granted;
}

void limit_threads(int count) { thread_limit() = std::clamp<int>(count, 1, thread_limit()); }

void set_thread_count(int count) {
  constexpr int kMost = 4096;
  require(count >= 1 && count <= kMost, "the number of threads is from 1 to ", kMost, ", not ",
          count);
  omp_set_num_threads(count);
}

void with_team_of(int threads, const std::function<void()>& work) {
  if (threads == thread_count()) return work();
  const auto resized = [&] {
    const TeamSize size(threads);
    work();
  };
  if (threads == 1 || can_start_team()) return resized();
  std::async(std::launch::async, resized).get();
}

}  // namespace mxrt::cpu
