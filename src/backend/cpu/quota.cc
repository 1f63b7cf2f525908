#include "backend/cpu/quota.h"

#include <algorithm>
#include <fstream>

#include "base/shape.h"

namespace mxrt::cpu {
namespace {

/// No limit is written "max" in version 2 of cgroups, and -1 in version 1.
int64_t quota_of(const std::filesystem::path& group) {
  int64_t time = 0;
  int64_t period = 0;
  if (std::ifstream both(group / "cpu.max"); both) {
    both >> time >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? ceil_div(time, period) : 0;
}

}  // namespace

int core_quota(const std::filesystem::path& root) {
  constexpr int64_t kNone = 1 << 20;
  int64_t least = kNone;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, kinds, path; std::getline(groups, id, ':') &&
                                    std::getline(groups, kinds, ':') &&
                                    std::getline(groups, path);) {
    if (!kinds.empty() && ("," + kinds + ",").find(",cpu,") == std::string::npos) continue;
    // Every ancestor counts. In a container the path may not exist, and the top is its own group.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const int64_t own = quota_of(root / "sys/fs/cgroup" / kinds / group))
        least = std::min(least, own);
      if (group.empty()) break;
    }
  }
  return least == kNone ? 0 : static_cast<int>(least);
}

}  // namespace mxrt::cpu
