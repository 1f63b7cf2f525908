#pragma once

// What convolution and pooling share.

#include "ops/operator.h"

namespace mxrt::ops {

/// An attribute left empty has this entry for each axis of the kernel. Surplus entries that equal
/// it are dropped, since programs give `pad=(0, 0)` to a kernel of one axis.
inline Ints or_default(Ints entries, const Ints& kernel, int64_t fallback) {
  while (entries.size() > kernel.size() && entries.back() == fallback) entries.pop_back();
  return entries.empty() ? Ints(kernel.size(), fallback) : entries;
}

/// The `layout` attribute. Primitives take channels first, and transposing moves no memory.
struct ImageLayout {
  std::string name = "None";

  void declare(Declaration& d) {
    d.attribute("layout", &name, "The order of the axes; channels come first by default.",
                Need::kOptional, "None|NCW|NCHW|NCDHW|NWC|NHWC|NDHWC");
  }

  /// Where batch, channels and each spatial axis are in the user's array.
  Ints axes(int64_t rank) const {
    require(rank >= 3 && (name == "None" || std::ssize(name) == rank),
            "an image with layout=", name, " cannot have ", rank, " axes");
    Ints order = axis_range(0, rank);
    if (name.ends_with('C')) {
      order.pop_back();
      order.insert(order.begin() + 1, rank - 1);
    }
    return order;
  }

  Value to_primitive(Value image) const { return transpose(image, axes(image.rank())); }
  Value to_user(Value image) const {
    return transpose(image, to_user(axis_range(0, image.rank())));
  }

  Shape to_primitive(const Shape& shape) const {
    Shape result;
    for (const int64_t axis : axes(std::ssize(shape))) result.push_back(shape[axis]);
    return result;
  }
  Shape to_user(const Shape& shape) const {
    Shape result(shape.size());
    const Ints order = axes(std::ssize(shape));
    for (size_t i = 0; i < shape.size(); ++i) result[order[i]] = shape[i];
    return result;
  }
};

}  // namespace mxrt::ops
