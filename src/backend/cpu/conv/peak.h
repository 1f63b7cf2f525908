#pragma once

#include <bit>
#include <limits>
#include <utility>

#include "backend/cpu/isa.h"

namespace mxrt::cpu {

/// For each lane, the largest magnitude that it has been shown. NaN is larger than all, since the
/// bits are compared as integers.
template <int kLanes>
struct Peak {
  using Vector = typename VectorOf<float, kLanes>::Type;
  using Bits = typename VectorOf<int32_t, kLanes>::Type;

  void add(const Vector& x) {
    add_bits(reinterpret_cast<Bits>(x) & std::numeric_limits<int32_t>::max());
  }
  void add(const Peak& other) { add_bits(other.bits); }
  /// Keeps the smaller in each lane instead.
  void lower_to(const Peak& other) { bits = other.bits < bits ? other.bits : bits; }

  float of_lane(int lane) const { return std::bit_cast<float>(int32_t{bits[lane]}); }
  float of_all() const {
    Peak all = *this;
    all.fold<kLanes / 2>(std::make_index_sequence<kLanes>());
    return all.of_lane(0);
  }

  Bits bits{};

 private:
  void add_bits(const Bits& more) { bits = more > bits ? more : bits; }

  template <size_t kDistance, size_t... kLane>
  void fold(std::index_sequence<kLane...> lanes) {
    add_bits(__builtin_shufflevector(bits, bits, (kLane ^ kDistance)...));
    if constexpr (kDistance > 1) fold<kDistance / 2>(lanes);
  }
};

}  // namespace mxrt::cpu
