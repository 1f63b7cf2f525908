#pragma once

// For irregular work that primitives cannot express. On a GPU its operands make the round trip,
// unless it is a routine (routine.h).

#include <span>

#include "ir/value.h"

namespace mxrt::ir {

/// A dense, row-major array in the host's memory.
struct HostArray {
  std::byte* data;
  TensorType type;

  /// T must be the C++ type of the dtype.
  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data), static_cast<size_t>(type.size())};
  }
  int64_t size(int64_t axis) const {
    return type.shape[normalize_axis(axis, std::ssize(type.shape))];
  }
};

using HostArrays = std::vector<HostArray>;
/// Writes all of `out`. It may run on several threads at once, and must capture no Value. What it
/// throws is raised where a result is read.
using HostFunction = std::function<void(const HostArrays& in, const HostArrays& out)>;

/// Results of one dtype and the given shapes. No gradient flows back, short of `with_gradient`.
Values on_host(const Values& inputs, DType dtype, const std::vector<Shape>& shapes,
               HostFunction function);

/// A node has one result, so several travel as one vector. These two convert.
Value pack(const Values& parts);
Values unpack(Value packed, const std::vector<Shape>& shapes);

/// `with_gradient` for several results of one dtype.
using JointRule =
    std::function<Values(const Values& inputs, const Values& results, const Values& gradients)>;
Values with_joint_gradient(const Values& results, const Values& inputs, JointRule rule);

}  // namespace mxrt::ir
