#include "backend/cpu/sparse.h"

#include "backend/cpu/isa.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

template <class T>
struct CsrProduct {
  const T* values;
  const int64_t* indices;
  std::span<const int64_t> indptr;
  const T* dense;
  T* result;
  int64_t width;
};

/// Fills a row of the result from `column` on, kCount vectors at a time, which stay in registers.
/// Returns the first column that is left.
template <int kCount, int kLanes, class T>
int64_t fill_columns(const CsrProduct<T>& p, int64_t row, int64_t column) {
  using Vector = typename VectorOf<T, kLanes>::Type;
  constexpr int64_t kColumns = int64_t{kCount} * kLanes;
  for (; column + kColumns <= p.width; column += kColumns) {
    Vector sums[kCount] = {};  // NOLINT(*-avoid-c-arrays): std::array drops the attributes
    for (int64_t slot = p.indptr[row]; slot < p.indptr[row + 1]; ++slot) {
      const auto* terms =
          reinterpret_cast<const Vector*>(p.dense + p.indices[slot] * p.width + column);
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) sums[i] += p.values[slot] * terms[i];
    }
    auto* results = reinterpret_cast<Vector*>(p.result + row * p.width + column);
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) results[i] = sums[i];
  }
  return column;
}

template <class T>
void plain_rows(CsrProduct<T> p, int64_t begin, int64_t end) {
  constexpr int kLanes = 32 / sizeof(T);
  for (int64_t row = begin; row < end; ++row) {
    int64_t column = fill_columns<8, kLanes>(p, row, 0);
    column = fill_columns<2, kLanes>(p, row, column);
    column = fill_columns<1, kLanes / 2>(p, row, column);
    for (; column < p.width; ++column) {
      T sum = 0;
      for (int64_t slot = p.indptr[row]; slot < p.indptr[row + 1]; ++slot)
        sum += p.values[slot] * p.dense[p.indices[slot] * p.width + column];
      p.result[row * p.width + column] = sum;
    }
  }
}

/// Every thread reads all the indices, and adds only to the rows of the result that are its own.
template <class T>
void transposed_rows(CsrProduct<T> p, int64_t begin, int64_t end) {
  std::fill(p.result + begin * p.width, p.result + end * p.width, T{0});
  for (int64_t row = 0; row + 1 < std::ssize(p.indptr); ++row) {
    const T* __restrict terms = p.dense + row * p.width;
    for (int64_t slot = p.indptr[row]; slot < p.indptr[row + 1]; ++slot) {
      if (p.indices[slot] < begin || p.indices[slot] >= end) continue;
      T* __restrict sums = p.result + p.indices[slot] * p.width;
      const T value = p.values[slot];
      if (p.width == 1) {
        sums[0] += value * terms[0];
        continue;
      }
#pragma omp simd
      for (int64_t i = 0; i < p.width; ++i) sums[i] += value * terms[i];
    }
  }
}

template <class T>
void csr_product_of(const ir::HostArrays& in, bool transposed, const ir::HostArray& result) {
  const CsrProduct<T> product{in[0].as<T>().data(), in[1].as<int64_t>().data(), in[2].as<int64_t>(),
                              in[3].as<T>().data(), result.as<T>().data(),      result.size(1)};
  const auto fill = transposed ? vectorized<transposed_rows<T>>() : vectorized<plain_rows<T>>();
  parallel_ranges(result.size(0), threads_for(in[0].size(0) * product.width),
                  [&](int64_t begin, int64_t end, int /*part*/) { fill(product, begin, end); });
}

template <class T>
void collect_elements(const T* items, std::span<const int64_t> slots, T* result) {
  for (const int64_t slot : slots) {
    // A mask, since a branch on which slots are missing cannot be predicted.
    const uint64_t mask = -static_cast<uint64_t>(slot >= 0);
    *result++ = static_cast<T>(items[slot & mask] & mask);
  }
}

}  // namespace

void collect_items(const ir::HostArray& items, std::span<const int64_t> slots, std::byte* result) {
  const int64_t width = items.type.size() / items.size(0);
  const int64_t bytes = width * size_of(items.type.dtype);
  const auto copy = [&](int64_t begin, int64_t end, int /*part*/) {
    const auto own = slots.subspan(begin, end - begin);
    std::byte* to = result + begin * bytes;
    if (width == 1 && bytes == sizeof(uint32_t))
      return collect_elements(items.as<uint32_t>().data(), own, reinterpret_cast<uint32_t*>(to));
    if (width == 1 && bytes == sizeof(uint64_t))
      return collect_elements(items.as<uint64_t>().data(), own, reinterpret_cast<uint64_t*>(to));
    for (const int64_t slot : own) {
      to = slot < 0 ? std::fill_n(to, bytes, std::byte{0})
                    : std::copy_n(items.data + slot * bytes, bytes, to);
    }
  };
  parallel_ranges(std::ssize(slots), threads_for(std::ssize(slots) * width), copy);
}

void csr_product(const ir::HostArrays& operands, bool transposed, const ir::HostArray& result) {
  if (result.type.dtype == DType::kFloat64)
    return csr_product_of<double>(operands, transposed, result);
  csr_product_of<float>(operands, transposed, result);
}

}  // namespace mxrt::cpu
