#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "backend/cpu/backend.h"

namespace mxrt::cpu {

/// How many threads are worth waking for about `work` simple operations on elements.
inline int threads_for(int64_t work) {
  constexpr int64_t kWorkPerThread = 16384;
  return static_cast<int>(std::clamp<int64_t>(work / kWorkPerThread, 1, thread_count()));
}

/// Cuts [0, count) into `parts` ranges, and calls body(begin, end, part) for each. It must not
/// throw.
template <class Body>
void parallel_ranges(int64_t count, int parts, const Body& body) {
  parts = static_cast<int>(std::min<int64_t>(parts, count));
  if (parts <= 1) {
    body(0, count, 0);
    return;
  }
  // The whole team is asked for every time: libgomp ends the threads that a region leaves out.
#pragma omp parallel for schedule(static, 1)
  for (int part = 0; part < parts; ++part)
    body(count * part / parts, count * (part + 1) / parts, part);
}

/// Calls body(item, part) for each of [0, count). A thread starts on a range of its own, where its
/// cache serves it best, and then helps those that are slower. It must not throw.
template <class Body>
void parallel_items(int64_t count, int parts, const Body& body) {
  struct alignas(64) Cursor {
    std::atomic<int64_t> taken;
  };
  parts = static_cast<int>(std::min<int64_t>(parts, count));
  if (parts == 0) return;
  std::vector<Cursor> cursors(parts);
  parallel_ranges(parts, parts, [&](int64_t /*begin*/, int64_t /*end*/, int part) {
    for (int turn = 0; turn < parts; ++turn) {
      const int owner = (part + turn) % parts;
      const auto take = [&] {
        return count * owner / parts + cursors[owner].taken.fetch_add(1, std::memory_order_relaxed);
      };
      for (int64_t item = take(); item < count * (owner + 1) / parts; item = take())
        body(item, part);
    }
  });
}

}  // namespace mxrt::cpu
