#pragma once

// Choices that go from the best candidate to the worst. Each works on a batch of lists.

#include "ops/tensor/shared.h"

namespace mxrt::ops {

struct Ranking {
  /// (lists, places, 1): the positions by falling score, stably.
  Value order;
  /// (lists, 1, 1): how many of them take part.
  Value count;
};

/// The best `most` of the scores that are `valid`, or with 0 or less all. Both have axes (lists,
/// candidates, 1). No valid score may be NaN.
Ranking rank_valid(Value scores, Value valid, int64_t most);

struct Suppression {
  /// (lists, boxes, 4), the best first.
  Value corners;
  /// (lists, boxes, 1). If there are any, a box suppresses only those of its class.
  Value classes;
  /// How many boxes of each list take part.
  Value count;
  /// One number each: the overlap above which a box is suppressed, and how many to keep.
  Operand threshold;
  Value limit{};
  /// The room for those that are kept, which is also the default limit.
  int64_t most;
  /// An overlap that equals the threshold suppresses too.
  bool inclusive = false;
};

struct Survivors {
  /// (lists, most, 1): the places of the boxes that are kept, and then -1.
  Value places;
  /// (lists, boxes, 1), as int64.
  Value is_kept;
};

/// Non-maximum suppression.
Survivors suppress(const Suppression& work);

/// `take_along` on axis 1, where a position of -1 takes the first row. A device needs no check.
Value take_rows(Value rows, Value positions);

/// Pairs rows with columns in the order of the flattened matrices' ranking. Gives the column of
/// each row and the row of each column, or -1.
Values match_ranked(const Ranking& pairs, int64_t rows, int64_t columns, int64_t limit);

/// Gives each object in turn, the best pair first, an anchor of its own. From overlaps with axes
/// (images, anchors, objects) and the number of objects, to each anchor's object or -1.
Value match_objects(Value overlaps, Value objects);

}  // namespace mxrt::ops
