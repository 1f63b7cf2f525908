#include "runtime/sparse/pattern.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace mxrt::sparse {
namespace {

constexpr std::array<std::string_view, 3> kNames{"default", "row_sparse", "csr"};

std::string find_fault(StorageType storage, const Shape& shape, const Pattern& pattern) {
  const auto& [indices, indptr] = std::tie(pattern.indices, pattern.indptr);
  const bool csr = storage == StorageType::kCsr;
  if (csr &&
      (std::ssize(indptr) != shape[0] + 1 || indptr.front() != 0 ||
       indptr.back() != std::ssize(indices) || !std::is_sorted(indptr.begin(), indptr.end())))
    return join_text("indptr must have ", shape[0] + 1, " entries that rise from 0 to ",
                     indices.size());
  const int64_t limit = shape[csr ? 1 : 0];
  for (const int64_t index : indices) {
    if (index < 0 || index >= limit)
      return join_text("index ", index, " is out of range for an axis of size ", limit);
  }
  return "";
}

/// Calls body(begin, end) with the slots of each row of a csr matrix, or once with all slots.
void for_runs(const Pattern& pattern, const auto& body) {
  if (pattern.indptr.empty()) body(0, std::ssize(pattern.indices));
  for (size_t row = 1; row < pattern.indptr.size(); ++row)
    body(pattern.indptr[row - 1], pattern.indptr[row]);
}

Distinct distinct_by_sorting(const Ints& numbers) {
  Distinct result{numbers, numbers};
  Ints& sorted = result.numbers;
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  for (int64_t& slot : result.slots) slot = std::ranges::lower_bound(sorted, slot) - sorted.begin();
  return result;
}

}  // namespace

Ints Pattern::positions() const {
  Ints result = indices;
  int64_t row_start = 0;
  for_runs(*this, [&](int64_t begin, int64_t end) {
    for (int64_t& position : std::span(result).subspan(begin, end - begin)) position += row_start;
    row_start += width;
  });
  return result;
}

int64_t Pattern::slot_of(int64_t position) const {
  std::span<const int64_t> run = indices;
  if (!indptr.empty()) {
    const int64_t row = position / width;
    run = run.subspan(indptr[row], indptr[row + 1] - indptr[row]);
    position %= width;
  }
  const auto found = std::ranges::lower_bound(run, position);
  return found != run.end() && *found == position ? &*found - indices.data() : -1;
}

PatternPointer pattern_from_indices(StorageType storage, const Shape& shape, Ints indices,
                                    Ints indptr) {
  capacity(storage, shape);
  auto pattern = std::make_shared<Pattern>();
  pattern->indices = std::move(indices);
  if (storage == StorageType::kCsr) {
    pattern->indptr = std::move(indptr);
    pattern->width = shape[1];
  }
  pattern->fault = find_fault(storage, shape, *pattern);
  if (!pattern->fault.empty()) return pattern;
  for_runs(*pattern, [&, first = pattern->indices.data()](int64_t begin, int64_t end) {
    if (std::adjacent_find(first + begin, first + end, std::greater_equal()) != first + end)
      pattern->ordered = false;
  });
  return pattern;
}

PatternPointer pattern_from_positions(StorageType storage, const Shape& shape, Ints positions) {
  capacity(storage, shape);
  if (storage == StorageType::kRowSparse) {
    auto pattern = std::make_shared<Pattern>();
    pattern->indices = std::move(positions);
    return pattern;
  }
  Ints indptr(shape[0] + 1);
  int64_t* next = positions.begin();
  for (int64_t row = 0; row < shape[0]; ++row) {
    const int64_t start = row * shape[1];
    const int64_t stop = start + shape[1];
    for (; next != positions.end() && *next < stop; ++next) *next -= start;
    indptr[row + 1] = next - positions.begin();
  }
  return pattern_from_rows(shape, std::move(positions), std::move(indptr));
}

PatternPointer pattern_from_rows(const Shape& shape, Ints indices, Ints indptr) {
  auto pattern = std::make_shared<Pattern>();
  pattern->indices = std::move(indices);
  pattern->indptr = std::move(indptr);
  pattern->width = shape[1];
  return pattern;
}

// Flattened, so that the counters stay in registers.
[[gnu::flatten]] Union united(const Pattern& first, const Pattern& second) {
  const auto pattern = std::make_shared<Pattern>();
  // Arrays, whose memory is reused: faulting in new pages would take longer than the merge.
  const TensorType room{{std::ssize(first.indices) + std::ssize(second.indices)}, DType::kInt64};
  const std::array lists{NDArray(room, Context()), NDArray(room, Context()),
                         NDArray(room, Context())};
  pattern->indptr.resize(first.indptr.size());
  pattern->width = first.width;
  const int64_t* const a = first.indices.data();
  const int64_t* const b = second.indices.data();
  auto* const slots_a = reinterpret_cast<int64_t*>(lists[0].data());
  auto* const slots_b = reinterpret_cast<int64_t*>(lists[1].data());
  auto* const merged = reinterpret_cast<int64_t*>(lists[2].data());
  int64_t i = 0;
  int64_t j = 0;
  int64_t count = 0;
  const auto emit = [&](int64_t index, int64_t in_a, int64_t in_b) {
    // Arithmetic, since a branch on which list comes next cannot be predicted.
    merged[count] = index;
    slots_a[count] = i | (in_a - 1);
    slots_b[count++] = j | (in_b - 1);
    i += in_a;
    j += in_b;
  };
  const auto merge_until = [&](int64_t end_a, int64_t end_b) {
    while (i < end_a && j < end_b)
      emit(std::min(a[i], b[j]), int64_t{a[i] <= b[j]}, int64_t{b[j] <= a[i]});
    while (i < end_a) emit(a[i], 1, 0);
    while (j < end_b) emit(b[j], 0, 1);
  };
  if (first.indptr.empty()) merge_until(std::ssize(first.indices), std::ssize(second.indices));
  for (size_t row = 1; row < first.indptr.size(); ++row) {
    merge_until(first.indptr[row], second.indptr[row]);
    pattern->indptr[row] = count;
  }
  pattern->indices.assign(merged, merged + count);
  return {pattern, {lists[0].view(0, {count}), lists[1].view(0, {count})}};
}

Distinct distinct(const Ints& numbers, int64_t limit) {
  constexpr uint64_t kBits = 64;
  // A bitmap of the range is faster than sorting, and is used while it takes about as much memory.
  const size_t words = limit / kBits + 1;
  if (words > 2 * numbers.size()) return distinct_by_sorting(numbers);
  const auto bit_of = [](uint64_t number) { return uint64_t{1} << (number % kBits); };
  std::vector<uint64_t> present(words);
  for (const uint64_t number : numbers) present[number / kBits] |= bit_of(number);
  Distinct result{{}, numbers};
  Ints before(words);
  for (size_t word = 0; word < words; ++word) {
    before[word] = std::ssize(result.numbers);
    for (uint64_t bits = present[word]; bits != 0; bits &= bits - 1)
      result.numbers.push_back(static_cast<int64_t>(word * kBits + std::countr_zero(bits)));
  }
  for (int64_t& slot : result.slots)
    slot = before[slot / kBits] + std::popcount(present[slot / kBits] & (bit_of(slot) - 1));
  return result;
}

Ints rows_of(const Ints& indptr) {
  Ints rows(indptr.back());
  for (int64_t row = 0; row + 1 < std::ssize(indptr); ++row)
    std::fill(rows.begin() + indptr[row], rows.begin() + indptr[row + 1], row);
  return rows;
}

int64_t capacity(StorageType storage, const Shape& shape) {
  const bool csr = storage == StorageType::kCsr;
  if (csr ? shape.size() != 2 : shape.empty()) {
    fail_as(ErrorKind::kValue, "a ", name_of(storage), " array needs ",
            csr ? "two axes" : "an axis", ", but the shape is ", shape);
  }
  const int64_t elements = element_count(shape);
  return csr ? elements : shape[0];
}

Shape values_shape(StorageType storage, Shape shape, int64_t items) {
  if (storage == StorageType::kCsr) return {items};
  shape.at(0) = items;
  return shape;
}

std::string_view name_of(StorageType storage) { return kNames[static_cast<size_t>(storage)]; }

StorageType storage_named(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end())
    fail_as(ErrorKind::kValue, "stype must be default, row_sparse or csr, not '", name, "'");
  return static_cast<StorageType>(found - kNames.begin());
}

}  // namespace mxrt::sparse
