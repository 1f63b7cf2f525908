#include <algorithm>
#include <limits>

#include "backend/cpu/loop/transfer.h"

namespace mxrt::cpu {
namespace {

using ir::Reducer;

/// float32 is summed in float64, so that a long sum keeps its precision.
template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

template <Reducer kReducer, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if (kReducer == Reducer::kMax)
    return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (kReducer == Reducer::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return kReducer == Reducer::kProduct ? 1 : 0;
}

template <Reducer kReducer, class T>
T combine(T total, T next) {
  if (kReducer == Reducer::kMax) return ((next > total) | (next != next)) ? next : total;
  if (kReducer == Reducer::kMin) return ((next < total) | (next != next)) ? next : total;
  return kReducer == Reducer::kProduct ? total * next : total + next;
}

template <Reducer kReducer, class T>
void reset(void* totals, int64_t count) {
  std::fill_n(static_cast<T*>(totals), count, identity<kReducer, T>());
}

template <Reducer kReducer, class T>
void fold_each(Total<T>* totals, const T* elements, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i)
    totals[i] = combine<kReducer, Total<T>>(totals[i], elements[i]);
}

template <Reducer kReducer, class T>
Total<T> fold_all(Total<T> total, const T* elements, int64_t count) {
  constexpr int64_t kLanes = 16;
  int64_t done = 0;
  if (count >= 2 * kLanes) {
    std::array<Total<T>, kLanes> lanes;
    lanes.fill(identity<kReducer, Total<T>>());
    for (; done + kLanes <= count; done += kLanes)
      fold_each<kReducer>(lanes.data(), elements + done, kLanes);
    for (int64_t half = kLanes / 2; half > 0; half /= 2)
      fold_each<kReducer>(lanes.data(), lanes.data() + half, half);
    total = combine<kReducer>(total, lanes[0]);
  }
  for (; done < count; ++done) total = combine<kReducer, Total<T>>(total, elements[done]);
  return total;
}

template <Reducer kReducer, class T>
void fold_rows(Total<T>* totals, const T* tile, TileShape shape) {
  const int64_t width = shape.columns;
  int64_t row = 0;
  // Four rows at a time meet in their own type first, which quarters the conversions.
  for (; kReducer != Reducer::kProduct && row + 4 <= shape.rows; row += 4) {
    const T* rows = tile + row * width;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      const T four = combine<kReducer>(combine<kReducer>(rows[i], rows[width + i]),
                                       combine<kReducer>(rows[2 * width + i], rows[3 * width + i]));
      totals[i] = combine<kReducer, Total<T>>(totals[i], four);
    }
  }
  for (; row < shape.rows; ++row) fold_each<kReducer>(totals, tile + row * width, width);
}

template <Reducer kReducer, class T>
void fold(void* target, const void* source, TileShape shape, bool over_rows, bool over_columns) {
  auto* totals = static_cast<Total<T>*>(target);
  const auto* tile = static_cast<const T*>(source);
  if (over_rows == over_columns) shape = {1, shape.size()};
  if (!over_columns) {
    fold_rows<kReducer>(totals, tile, shape);
    return;
  }
  if (shape.columns <= 4) {  // a loop for each row would cost more than its work
    for (int64_t i = 0; i < shape.columns; ++i) {
      for (int64_t row = 0; row < shape.rows; ++row)
        totals[row] = combine<kReducer, Total<T>>(totals[row], tile[row * shape.columns + i]);
    }
    return;
  }
  for (int64_t row = 0; row < shape.rows; ++row) {
    totals[row] = fold_all<kReducer>(totals[row], tile + row * shape.columns, shape.columns);
  }
}

template <Reducer kReducer>
TileReduction functions_for(DType dtype) {
  const TileTransfer store =
      with_type(dtype, []<class T>(T /*tag*/) -> TileTransfer { return transfer<Total<T>, T>; });
  return with_working_type(dtype, [&]<class T>(T /*tag*/) {
    return TileReduction{reset<kReducer, Total<T>>, vectorized<fold<kReducer, T>>(),
                         vectorized<fold<kReducer, Total<T>>>(), store};
  });
}

}  // namespace

TileReduction reduction_functions(Reducer reducer, DType dtype) {
  if (reducer == Reducer::kSum) return functions_for<Reducer::kSum>(dtype);
  if (reducer == Reducer::kMax) return functions_for<Reducer::kMax>(dtype);
  if (reducer == Reducer::kMin) return functions_for<Reducer::kMin>(dtype);
  return functions_for<Reducer::kProduct>(dtype);
}

}  // namespace mxrt::cpu
