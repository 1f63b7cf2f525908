#include "base/context.h"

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

}  // namespace mxrt
