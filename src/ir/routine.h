#pragma once

// Irregular work that is written once, in the part of C++ that a device's compiler takes too. It is
// cut into independent items, and a team of threads does each. See ops/routines/team.h.

#include "ir/host.h"

namespace mxrt::ir {

/// What a device needs in order to compile and run one.
struct Routine {
  /// Where an array of the routine lies among the step's operands. The offset is in bytes.
  struct Array {
    size_t operand;
    int64_t offset;
  };

  std::string_view source;
  /// The class in the source, and the bytes of the object to call.
  std::string type;
  std::vector<std::byte> settings;
  int64_t items;
  /// For each way to refuse a number, the words before it and after it.
  std::vector<std::pair<std::string, std::string>> complaints;
  /// The inputs, then the results.
  std::vector<Array> arrays{};
};

/// Like the other `on_host`, but a device runs the routine instead. This sets its `arrays`.
Values on_host_or_device(const Values& inputs, DType dtype, const std::vector<Shape>& shapes,
                         HostFunction function, std::shared_ptr<Routine> routine);

}  // namespace mxrt::ir
