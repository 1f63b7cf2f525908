#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mxrt {

/// The numbers are MXNet's, as stored in files.
enum class DeviceType : uint8_t { kCpu = 1, kGpu = 2, kCpuPinned = 3, kCpuShared = 5 };

struct Context {
  DeviceType type = DeviceType::kCpu;
  int32_t id = 0;

  bool operator==(const Context&) const = default;
};

/// Throws if `type` is not the number of a device type.
Context make_context(int64_t type, int64_t id);
/// Spelled as "cpu(0)".
std::string to_text(Context context);
/// Reads that back, or throws.
Context context_named(std::string_view text);

}  // namespace mxrt
