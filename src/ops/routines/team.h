#pragma once

// A routine is a class with `void operator()(const Team&, Long item, void* const* arrays) const`,
// where the arrays are its inputs and then its results. All members of a team call it at once. On
// the host a team is one thread. A device compiles the routine's header after a team of its own, so
// that header includes nothing, and its functions are PORTABLE.

#include <cmath>
#include <numbers>
#include <span>

#include "base/error.h"

#define PORTABLE

namespace mxrt::routines {

using Long = long long;
// NOLINTBEGIN(misc-unused-using-decls)
using std::ceil, std::exp, std::floor, std::fmax, std::fmin, std::log, std::round;
// NOLINTEND(misc-unused-using-decls)

template <class T>
T sinpi(T x) {
  return static_cast<T>(std::sin(x * std::numbers::pi));
}
template <class T>
T cospi(T x) {
  return static_cast<T>(std::cos(x * std::numbers::pi));
}

struct Team {
  static constexpr int kSize = 1;
  /// A strip is a run of elements, of which each member can keep its share in a local array.
  static constexpr int kStrip = 1024;
  static constexpr int kShare = kStrip / kSize;

  std::span<const std::pair<std::string, std::string>> complaints;
  int rank = 0;

  // All members must call these two together. After either, each sees what all have written.
  void sync() const {}
  template <class T>
  T least(T x) const {
    return x;
  }

  /// Calls body(place in the share, place in the strip) for the first `count` of a strip.
  template <class Body>
  void each_in_strip(Long count, const Body& body) const {
    const int end = static_cast<int>(std::min<Long>(count, kStrip));
#pragma omp simd
    for (int i = 0; i < end; ++i) body(i, i);
  }

  /// The call fails. On a device this returns, and the error is raised at the next wait, so the
  /// routine should go on to give NaN.
  void refuse(int complaint, double number) const {
    fail(complaints[complaint].first, number, complaints[complaint].second);
  }
};

}  // namespace mxrt::routines
