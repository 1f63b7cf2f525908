#pragma once

// Compiled kernels, a file each, up to a limit in bytes. The cache only saves time, so no trouble
// with it is an error.

#include <optional>
#include <string>

namespace mxrt::cuda {

/// Null if there is no whole entry for exactly this key.
std::optional<std::string> read_cached(const std::string& key);
void write_cached(const std::string& key, const std::string& image);

}  // namespace mxrt::cuda
