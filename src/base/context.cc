#include "base/context.h"

#include <charconv>

#include <array>
#include <utility>

#include "base/error.h"

namespace mxrt {
namespace {

constexpr std::array<std::string_view, 6> kNames{"", "cpu", "gpu", "cpu_pinned", "", "cpu_shared"};

}  // namespace

Context make_context(int64_t type, int64_t id) {
  require(type >= 0 && type < std::ssize(kNames) && !kNames[type].empty(), "unknown device type ",
          type);
  require(std::in_range<int32_t>(id), "device number ", id, " is out of range");
  return {static_cast<DeviceType>(type), static_cast<int32_t>(id)};
}

std::string to_text(Context context) {
  return join_text(kNames[static_cast<size_t>(context.type)], "(", context.id, ")");
}

Context context_named(std::string_view text) {
  Context context;
  const std::string_view id = text.substr(text.find('(') + 1);
  std::from_chars(id.data(), id.data() + id.size(), context.id);
  for (const DeviceType type :
       {DeviceType::kCpu, DeviceType::kGpu, DeviceType::kCpuPinned, DeviceType::kCpuShared}) {
    context.type = type;
    if (to_text(context) == text) return make_context(static_cast<int64_t>(type), context.id);
  }
  fail("a device is written as cpu(0) or gpu(0), not as '", text, "'");
}

}  // namespace mxrt
