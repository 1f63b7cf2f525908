#pragma once

namespace mxrt::engine {

/// A device's own handle of a queue of work.
using Stream = void*;

/// A point that a device's deferred work has got to.
class Fence {
 public:
  virtual ~Fence() = default;
  /// Has the later work of another of the device's streams wait for that point.
  virtual void hold_back(Stream stream) const = 0;
};

}  // namespace mxrt::engine
