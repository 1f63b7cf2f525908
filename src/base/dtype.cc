#include "base/dtype.h"

#include <array>

#include "base/error.h"

namespace mxrt {
namespace {

struct Description {
  std::string_view name;
  int64_t size;
};

constexpr std::array<Description, 13> kByFlag{{{"float32", 4},
                                               {"float64", 8},
                                               {"float16", 2},
                                               {"uint8", 1},
                                               {"int32", 4},
                                               {"int8", 1},
                                               {"int64", 8},
                                               {"bool", 1},
                                               {"int16", 2},
                                               {"uint16", 2},
                                               {"uint32", 4},
                                               {"uint64", 8},
                                               {"bfloat16", 2}}};

}  // namespace

int64_t size_of(DType dtype) { return kByFlag[static_cast<size_t>(dtype)].size; }

std::string to_text(DType dtype) { return std::string(kByFlag[static_cast<size_t>(dtype)].name); }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t flag = 0; flag < kByFlag.size(); ++flag) {
    if (kByFlag[flag].name == name) return static_cast<DType>(flag);
  }
  return std::nullopt;
}

DType dtype_from_flag(int64_t flag) {
  require(flag >= 0 && flag < std::ssize(kByFlag), "unknown dtype flag ", flag);
  return static_cast<DType>(flag);
}

}  // namespace mxrt
