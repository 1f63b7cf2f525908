#pragma once

#include <filesystem>

namespace mxrt::cpu {

/// The cores' worth of time that the process's cgroups allow it, rounded up, or 0 for no limit.
int core_quota(const std::filesystem::path& root = "/");

}  // namespace mxrt::cpu
