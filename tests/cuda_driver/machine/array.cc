#include "machine/array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace stand_in {
namespace {

// To the nearest number with that many significant bits, and float32's range.
float shorten(double number, int bits) {
  int exponent = 0;
  std::frexp(number, &exponent);
  const int last_place = std::max(exponent, -125) - bits;
  return std::ldexp(std::nearbyint(std::ldexp(number, -last_place)), last_place);
}

struct Bfloat {
  explicit Bfloat(double number) : bits(std::bit_cast<uint32_t>(shorten(number, 8)) >> 16) {}
  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
  uint16_t bits;
};

struct Tf32 {
  explicit Tf32(double number) : value(shorten(number, 11)) {}
  explicit operator double() const { return value; }
  float value;
};

template <class Visitor>
auto with_type(Float type, Visitor visit) {
  if (type == Float::kHalf) return visit(_Float16{});
  if (type == Float::kBfloat) return visit(Bfloat(0));
  if (type == Float::kTf32) return visit(Tf32(0));
  if (type == Float::kInt8) return visit(int8_t{});
  if (type == Float::kInt32) return visit(int32_t{});
  if (type == Float::kInt64) return visit(int64_t{});
  return type == Float::kSingle ? visit(0.0F) : visit(0.0);
}

}  // namespace

size_t size_of(Float type) {
  return with_type(type, []<class T>(T) { return sizeof(T); });
}

void round_to(Float type, Numbers& numbers) {
  with_type(type, [&]<class T>(T) {
    for (double& number : numbers) number = static_cast<double>(static_cast<T>(number));
  });
}

double scalar_at(const void* pointer, Float type) { return Array{type, {}, {}}.read(pointer)[0]; }

int64_t product(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

Dims row_major_strides(const Dims& dims) {
  Dims strides(dims.size());
  std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
  return strides;
}

Dims offsets(const Dims& dims, const Dims& strides) {
  Dims outer{0};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Dims inner;
    inner.reserve(outer.size() * dims[axis]);
    for (const int64_t start : outer) {
      for (int64_t i = 0; i < dims[axis]; ++i) inner.push_back(start + i * strides[axis]);
    }
    outer = std::move(inner);
  }
  return outer;
}

size_t Array::span_bytes() const {
  int64_t last = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) last += (dims[axis] - 1) * strides[axis];
  return (last + 1) * size_of(type);
}

bool Array::overlaps_itself() const {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > 1) axes.emplace_back(strides[axis], dims[axis]);
  }
  std::ranges::sort(axes);
  int64_t last = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= last) return true;
    last += (size - 1) * stride;
  }
  return false;
}

Numbers Array::read(const void* data) const {
  Numbers numbers;
  numbers.reserve(product(dims));
  with_type(type, [&]<class T>(T) {
    for (const int64_t offset : offsets(dims, strides)) {
      numbers.push_back(static_cast<double>(static_cast<const T*>(data)[offset]));
    }
  });
  return numbers;
}

void Array::write(void* data, const Numbers& numbers) const {
  with_type(type, [&]<class T>(T) {
    auto number = numbers.begin();
    for (const int64_t offset : offsets(dims, strides)) {
      static_cast<T*>(data)[offset] = static_cast<T>(*number++);
    }
  });
}

Numbers Array::read_scaled(const void* data, double beta) const {
  Numbers scaled(product(dims));
  if (beta != 0) add_scaled(scaled, beta, read(data));
  return scaled;
}

void Array::poison(void* data) const { write(data, Numbers(product(dims), NAN)); }

void add_scaled(Numbers& sum, double factor, const Numbers& numbers) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * numbers[i];
}

}  // namespace stand_in
