#include "ops/detection/greedy.h"

#include "ir/top_k.h"
#include "ops/routines/run.h"
// After the team.
#include "ops/routines/greedy.h"

namespace mxrt::ops {
namespace {

constexpr std::string_view kGreedy =
#include "greedy.inc"
    ;

}  // namespace

Ranking rank_valid(Value scores, Value valid, int64_t most) {
  const int64_t places = most > 0 ? std::min(most, scores.size(1)) : scores.size(1);
  // NaN sorts as the largest, and so past every valid score, even an infinite one.
  const Value keys =
      select(cast(valid, scores.dtype()), -scores, std::numeric_limits<double>::quiet_NaN());
  return {ir::arg_top_k(keys, 1, places, false),
          minimum(sum(cast(valid, DType::kInt64), {1}), static_cast<double>(places))};
}

Survivors suppress(const Suppression& work) {
  const Value corners = work.corners;
  const int64_t lists = corners.size(0);
  const auto most = static_cast<double>(work.most);
  const Value threshold = work.threshold.value
                              ? work.threshold.value
                              : constant(corners.graph(), work.threshold.number, corners.dtype());
  const Value limit =
      work.limit ? clamp(work.limit, 0, most) : constant(corners.graph(), most, DType::kInt64);
  const Values found = run_for_real<routines::Suppress>(
      routines::SuppressionSettings{corners.size(1), work.most, bool(work.classes), work.inclusive},
      {kGreedy,
       "Suppress",
       lists,
       {corners, work.classes ? work.classes : threshold, threshold, work.count, limit},
       DType::kInt64,
       {{lists, work.most, 1}, {lists, corners.size(1), 1}}});
  return {found[0], found[1]};
}

Value take_rows(Value rows, Value positions) {
  return take_along(rows, clamp(positions, 0, length_of(rows, 1) - 1), 1);
}

Values match_ranked(const Ranking& pairs, int64_t rows, int64_t columns, int64_t limit) {
  const int64_t count = pairs.order.size(0);
  return run_routine(routines::MatchSorted{rows, columns, limit},
                     {kGreedy,
                      "MatchSorted",
                      count,
                      {pairs.order, pairs.count},
                      DType::kInt64,
                      {{count, rows}, {count, columns}}});
}

Value match_objects(Value overlaps, Value objects) {
  const Shape& s = overlaps.shape();
  return run_for_real<routines::MatchObjects>(routines::MatchSettings{s[1], s[2]},
                                              {kGreedy,
                                               "MatchObjects",
                                               s[0],
                                               {overlaps, objects},
                                               DType::kInt64,
                                               {{s[0], s[1], 1}, {s[0], s[2]}}})[0];
}

}  // namespace mxrt::ops
