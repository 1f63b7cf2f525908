// Stable sorting and top-k. Elements become integer keys in the same order, so that all that
// follows is ascending, and knows nothing of NaN.

#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "backend/cpu/element.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

/// Keys are made this many at a time. A top-k passes over a block that has no candidate.
constexpr int64_t kKeyBlock = 64;
/// Up to this many keys, comparing all pairs is faster than a radix sort.
constexpr int64_t kMostToRank = 128;
/// Up to this k, the best so far are kept in order.
constexpr int64_t kMostToInsert = 16;
/// To keep more than one part in this many, the whole line is sorted.
constexpr int64_t kLeastSelectivity = 8;

/// The two zeros get one key, and every NaN the largest.
template <class Key, class T>
Key sort_key(T number) {
  if constexpr (std::is_same_v<T, uint32_t>) {
    return static_cast<Key>(int64_t{number} + INT32_MIN);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<Key>(number);
  } else {
    using Bits = std::conditional_t<sizeof(T) == 2, int16_t,
                                    std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;
    const Key infinity = std::bit_cast<Bits>(convert<T>(std::numeric_limits<float>::infinity()));
    const Key bits = std::bit_cast<Bits>(number);
    const Key magnitude = bits & std::numeric_limits<Bits>::max();
    const Key sign = bits >> std::numeric_limits<Key>::digits;
    return magnitude > infinity ? infinity + 1 : (magnitude ^ sign) - sign;
  }
}

/// Writes the keys of `count` elements, XORed with `flip`, and says whether one is below `bound`.
template <class Key, class T>
void make_keys(const std::byte* data, int64_t stride, int64_t count, Key flip, Key bound,
               Key* __restrict keys, bool* any) {
  const T* first = reinterpret_cast<const T*>(data);
  const auto with_stride = [&](auto step) {
    Key below = 0;
    for (int64_t i = 0; i < count; ++i) {
      keys[i] = sort_key<Key>(first[i * step]) ^ flip;
      below |= -static_cast<Key>(keys[i] < bound);
    }
    return below != 0;
  };
  *any = stride == 1 ? with_stride(std::integral_constant<int64_t, 1>{}) : with_stride(stride);
}

template <class Key>
struct SortEntry {
  Key key;
  std::make_unsigned_t<Key> position;
};

/// An entry's place is the number of those that come before it. That takes no branches.
template <class Key>
void sort_by_rank(const SortEntry<Key>* entries, int64_t count, SortEntry<Key>* sorted) {
  constexpr int kLanes = 16;
  for (int64_t first = 0; first < count; first += kLanes) {
    const int64_t last = std::min(first + kLanes, count);
    std::array<Key, kLanes> keys{};
    std::array<Key, kLanes> ranks{};
    for (int64_t i = first; i < last; ++i) keys[i - first] = entries[i].key;
    for (Key j = 0; j < count; ++j) {
      const Key other = entries[j].key;
      const auto lane_of_other = static_cast<Key>(j - first);
#pragma omp simd
      for (Key i = 0; i < kLanes; ++i)
        ranks[i] += static_cast<Key>(i > lane_of_other ? other <= keys[i] : other < keys[i]);
    }
    for (int64_t i = first; i < last; ++i) sorted[ranks[i - first]] = entries[i];
  }
}

/// Sorts stably by key. The result is in one of the two buffers.
template <class Key>
const SortEntry<Key>* sort_entries(SortEntry<Key>* entries, int64_t count, SortEntry<Key>* spare) {
  if (count <= kMostToRank) {
    static const auto kSortByRank = vectorized<sort_by_rank<Key>>();
    kSortByRank(entries, count, spare);
    return spare;
  }
  // Counted from the least key, integers of a small range have few bytes that differ.
  using Unsigned = std::make_unsigned_t<Key>;
  Key least = entries[0].key;
  for (int64_t i = 1; i < count; ++i) least = std::min(least, entries[i].key);
  const auto digit = [least](SortEntry<Key> entry, size_t byte) {
    return static_cast<uint8_t>((static_cast<Unsigned>(entry.key) - least) >> (8 * byte));
  };
  std::array<std::array<Unsigned, 256>, sizeof(Key)> counts{};
  for (int64_t i = 0; i < count; ++i) {
    const SortEntry<Key> entry = entries[i];
    for (size_t byte = 0; byte < sizeof(Key); ++byte) ++counts[byte][digit(entry, byte)];
  }
  for (size_t byte = 0; byte < sizeof(Key); ++byte) {
    auto& places = counts[byte];
    if (std::cmp_equal(places[digit(entries[0], byte)], count)) continue;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), Unsigned{0});
    for (int64_t i = 0; i < count; ++i) {
      const SortEntry<Key> entry = entries[i];
      spare[places[digit(entry, byte)]++] = entry;
    }
    std::swap(entries, spare);
  }
  return entries;
}

/// Moves the best `keep` entries to the front, in the order that they had. Returns their worst key.
template <class Key>
Key keep_best(SortEntry<Key>* entries, int64_t count, int64_t keep, SortEntry<Key>* spare) {
  std::copy_n(entries, count, spare);
  std::ranges::nth_element(spare, spare + keep - 1, spare + count, {}, &SortEntry<Key>::key);
  const Key worst = spare[keep - 1].key;
  int64_t ties = std::ranges::count(spare, spare + keep, worst, &SortEntry<Key>::key);
  for (int64_t i = 0, kept = 0; kept < keep; ++i) {
    const SortEntry<Key> entry = entries[i];
    entries[kept] = entry;
    kept += entry.key == worst ? ties-- > 0 : entry.key < worst;
  }
  return worst;
}

template <class Key>
class ArgSortKernel final : public Kernel {
 public:
  using MakeKeys = decltype(&make_keys<Key, float>);

  ArgSortKernel(const Step& step, bool descending, MakeKeys make)
      : shape_(step.inputs[0].shape),
        element_bytes_(size_of(step.inputs[0].dtype)),
        keep_(step.outputs[0].shape[1]),
        selects_(keep_ <= shape_[1] / kLeastSelectivity),
        capacity_(selects_ ? 2 * keep_ : shape_[1]),
        flip_(descending ? -1 : 0),
        make_keys_(make),
        threads_(threads_for(step.inputs[0].size() * (selects_ ? 1 : 8))) {}

  int64_t scratch_bytes() const override {
    return std::min<int64_t>(threads_, shape_[0] * shape_[2]) * part_entries() *
           int64_t{sizeof(Entry)};
  }

  void run(const Launch& launch) const override {
    const int64_t inner = shape_[2];
    parallel_ranges(shape_[0] * inner, threads_, [&](int64_t begin, int64_t end, int part) {
      Entry* entries = reinterpret_cast<Entry*>(launch.scratch) + part * part_entries();
      for (int64_t index = begin; index < end; ++index) {
        const int64_t outer = index / inner * inner;
        const std::byte* line =
            launch.operands[0] + (outer * shape_[1] + index % inner) * element_bytes_;
        const Entry* sorted = order(line, entries, entries + capacity_);
        int64_t* result = launch.operand<int64_t>(1) + outer * keep_ + index % inner;
        for (int64_t i = 0; i < keep_; ++i)
          result[i * inner] = static_cast<int64_t>(sorted[i].position);
      }
    });
  }

 private:
  using Entry = SortEntry<Key>;
  using Position = decltype(Entry::position);

  /// Two buffers, and a gap that keeps threads off each other's cache lines.
  int64_t part_entries() const { return 2 * capacity_ + 16; }

  /// Calls take(entry) on [begin, end) in order: on all, or those below `*bound`, which may fall.
  template <class Take>
  void walk(const std::byte* line, int64_t begin, int64_t end, const Key* bound,
            const Take& take) const {
    std::array<Key, kKeyBlock> keys;
    for (; begin < end; begin += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, end - begin);
      bool any = false;
      make_keys_(line + begin * shape_[2] * element_bytes_, shape_[2], count, flip_,
                 bound != nullptr ? *bound : 0, keys.data(), &any);
      if (bound != nullptr && !any) continue;
      for (int64_t i = 0; i < count; ++i) {
        if (bound == nullptr || keys[i] < *bound)
          take(Entry{keys[i], static_cast<Position>(begin + i)});
      }
    }
  }

  const Entry* order(const std::byte* line, Entry* entries, Entry* spare) const {
    const int64_t keep = keep_;
    const int64_t length = shape_[1];
    const int64_t first = selects_ ? keep : length;
    walk(line, 0, first, nullptr, [&](Entry entry) { entries[entry.position] = entry; });
    if (!selects_) return sort_entries(entries, length, spare);

    if (keep <= kMostToInsert) {
      static_assert(kMostToInsert <= kMostToRank, "the sorted entries must be in `spare`");
      sort_entries(entries, keep, spare);
      Key bound = spare[keep - 1].key;
      walk(line, keep, length, &bound, [&](Entry entry) {
        int64_t place = keep - 1;
        for (; place > 0 && entry.key < spare[place - 1].key; --place)
          spare[place] = spare[place - 1];
        spare[place] = entry;
        bound = spare[keep - 1].key;
      });
      return spare;
    }
    // Candidates are weeded only when they have doubled, so the time is linear for any input.
    Key bound = std::ranges::max_element(entries, entries + keep, {}, &Entry::key)->key;
    int64_t count = keep;
    walk(line, keep, length, &bound, [&](Entry entry) {
      entries[count++] = entry;
      if (count == capacity_) bound = keep_best(entries, std::exchange(count, keep), keep, spare);
    });
    keep_best(entries, count, keep, spare);
    return sort_entries(entries, keep, spare);
  }

  Shape shape_;
  int64_t element_bytes_;
  int64_t keep_;
  bool selects_;
  int64_t capacity_;
  Key flip_;
  MakeKeys make_keys_;
  int threads_;
};

}  // namespace

std::unique_ptr<Kernel> make_arg_sort(const Step& step, bool descending) {
  const View& input = step.inputs[0];
  return with_type(input.dtype, [&]<class T>(T /*tag*/) -> std::unique_ptr<Kernel> {
    if constexpr (sizeof(T) <= sizeof(int32_t)) {
      if (input.shape[1] <= INT32_MAX)
        return std::make_unique<ArgSortKernel<int32_t>>(step, descending,
                                                        vectorized<make_keys<int32_t, T>>());
    }
    return std::make_unique<ArgSortKernel<int64_t>>(step, descending,
                                                    vectorized<make_keys<int64_t, T>>());
  });
}

}  // namespace mxrt::cpu
