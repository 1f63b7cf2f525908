#include "backend/cpu/quota.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

namespace mxrt::cpu {
namespace {

int quota_with(const std::map<std::string, std::string>& files) {
  std::string root = testing::TempDir() + "cgroups-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  for (const auto& [name, contents] : files) {
    const auto path = std::filesystem::path(root) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << contents;
  }
  const int quota = core_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CoreQuota, TheTightestAncestorCountsRoundedUp) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/pod/job/task\n"},
                        {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                        {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000\n"},
                        {"sys/fs/cgroup/pod/job/task/cpu.max", "max 100000\n"}}),
            3);
}

TEST(CoreQuota, AContainerUnderVersion1SeesItsGroupAtTheTop) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/f00\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            2);
}

TEST(CoreQuota, NoLimitIsZero) {
  EXPECT_EQ(quota_with({}), 0);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "1:cpu:/\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            0);
}

}  // namespace
}  // namespace mxrt::cpu
