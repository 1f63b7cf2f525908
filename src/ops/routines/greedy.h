#pragma once

// Routines that choose boxes or pairs, the best first. See team.h.

namespace mxrt::routines {

/// Takes up to `limit` of `count` candidates in order, but none that one taken before excludes.
/// `is_free(i, taken)` asks that about the first so many, and `excludes(a, i)` about one more.
/// `take(i, place)` is called by one member. Returns how many were taken.
template <class IsFree, class Excludes, class Take>
PORTABLE Long take_in_order(const Team& team, Long count, Long limit, const IsFree& is_free,
                            const Excludes& excludes, const Take& take) {
  Long taken = 0;
  for (Long first = 0; first < count && taken < limit; first += Team::kSize) {
    const Long own = first + team.rank;
    bool is_open = own < count && is_free(own, taken);
    while (taken < limit) {
      const Long next = team.least(is_open ? own : count);
      if (next == count) break;
      if (next == own) take(own, taken);
      is_open = is_open && next != own && !excludes(next, own);
      ++taken;
    }
    team.sync();
  }
  return taken;
}

PORTABLE inline void fill(const Team& team, Long* to, Long count, Long value) {
  for (Long i = team.rank; i < count; i += Team::kSize) to[i] = value;
  team.sync();
}

/// The area of the intersection over that of the union, for two sets of corners.
template <class T>
PORTABLE T overlap(const T* a, const T* b) {
  const auto lesser = [](T x, T y) { return y < x ? y : x; };
  const auto greater = [](T x, T y) { return x < y ? y : x; };
  const auto area = [&](const T* box) {
    return greater(box[2] - box[0], 0) * greater(box[3] - box[1], 0);
  };
  const T width = lesser(a[2], b[2]) - greater(a[0], b[0]);
  const T height = lesser(a[3], b[3]) - greater(a[1], b[1]);
  // One test, which seldom passes, is easier to predict than two.
  if (!(lesser(width, height) > 0) || !(height > 0)) return 0;
  return width * height / (area(a) + area(b) - width * height);
}

struct SuppressionSettings {
  /// The boxes of a list, and the most that it may keep.
  Long boxes, most;
  bool by_class;
  /// An overlap that equals the threshold suppresses too.
  bool inclusive;
};

/// An item is a list. From its sorted corners, their classes, the threshold, how many of them take
/// part and how many to keep; to the places of those kept and then -1, and a flag for each box.
template <class T>
struct Suppress : SuppressionSettings {
  PORTABLE void operator()(const Team& team, Long list, void* const* arrays) const {
    const T* corners = static_cast<const T*>(arrays[0]) + list * boxes * 4;
    const T* classes = static_cast<const T*>(arrays[1]) + (by_class ? list * boxes : 0);
    const T threshold = *static_cast<const T*>(arrays[2]);
    const Long count = static_cast<const Long*>(arrays[3])[list];
    const Long limit = *static_cast<const Long*>(arrays[4]);
    Long* kept = static_cast<Long*>(arrays[5]) + list * most;
    Long* is_kept = static_cast<Long*>(arrays[6]) + list * boxes;
    fill(team, kept, most, -1);
    fill(team, is_kept, boxes, 0);
    const auto suppresses = [&](Long a, Long b) {
      if (by_class && classes[a] != classes[b]) return false;
      const T shared = overlap(corners + 4 * a, corners + 4 * b);
      return shared > threshold || (inclusive && shared == threshold);
    };
    const auto is_free = [&](Long box, Long taken) {
      for (Long i = 0; i < taken; ++i) {
        if (suppresses(kept[i], box)) return false;
      }
      return true;
    };
    take_in_order(team, count, limit, is_free, suppresses, [&](Long box, Long place) {
      kept[place] = box;
      is_kept[box] = 1;
    });
  }
};

/// An item is a matrix. From its sorted positions and how many of them take part, to the column of
/// each row and the row of each column, or -1.
struct MatchSorted {
  Long rows, columns, limit;

  PORTABLE void operator()(const Team& team, Long matrix, void* const* arrays) const {
    const Long* pairs = static_cast<const Long*>(arrays[0]) + matrix * rows * columns;
    Long* of_row = static_cast<Long*>(arrays[2]) + matrix * rows;
    Long* of_column = static_cast<Long*>(arrays[3]) + matrix * columns;
    fill(team, of_row, rows, -1);
    fill(team, of_column, columns, -1);
    const auto row = [&](Long i) { return pairs[i] / columns; };
    const auto column = [&](Long i) { return pairs[i] % columns; };
    take_in_order(
        team, static_cast<const Long*>(arrays[1])[matrix], limit,
        [&](Long i, Long /*taken*/) { return of_row[row(i)] < 0 && of_column[column(i)] < 0; },
        [&](Long a, Long b) { return row(a) == row(b) || column(a) == column(b); },
        [&](Long i, Long /*place*/) {
          of_row[row(i)] = column(i);
          of_column[column(i)] = row(i);
        });
  }
};

struct MatchSettings {
  Long anchors, columns;
};

/// The same without sorting, for few objects among many anchors. An item is an image. From the
/// overlaps and the number of objects, to the object of each anchor and the anchor of each object.
template <class T>
struct MatchObjects : MatchSettings {
  PORTABLE void operator()(const Team& team, Long image, void* const* arrays) const {
    const T* overlaps = static_cast<const T*>(arrays[0]) + image * anchors * columns;
    const Long objects = static_cast<const Long*>(arrays[1])[image];
    Long* of_anchor = static_cast<Long*>(arrays[2]) + image * anchors;
    Long* of_object = static_cast<Long*>(arrays[3]) + image * columns;
    fill(team, of_anchor, anchors, -1);
    fill(team, of_object, columns, -1);
    const Long none = anchors * columns;
    for (Long round = 0; round < objects; ++round) {
      T best = 1e-6F;
      Long pair = none;
      for (Long anchor = team.rank; anchor < anchors; anchor += Team::kSize) {
        for (Long object = 0; object < objects && of_anchor[anchor] < 0; ++object) {
          const Long at = anchor * columns + object;
          if (!(overlaps[at] > best) || of_object[object] >= 0) continue;
          best = overlaps[at];
          pair = at;
        }
      }
      const T best_of_all = -team.least(-best);
      pair = team.least(best == best_of_all ? pair : none);
      if (pair == none) return;
      if (team.rank == 0) {
        of_anchor[pair / columns] = pair % columns;
        of_object[pair % columns] = pair / columns;
      }
      team.sync();
    }
  }
};

}  // namespace mxrt::routines
