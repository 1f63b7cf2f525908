// Strided arrays of floats in device memory, which the libraries read and write as doubles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace stand_in {

// TF32 is stored as float32. The integers are for lengths, positions and seeds.
enum class Float : uint8_t { kHalf, kBfloat, kTf32, kSingle, kDouble, kInt8, kInt32, kInt64 };

using Dims = std::vector<int64_t>;
using Numbers = std::vector<double>;

size_t size_of(Float type);
void round_to(Float type, Numbers& numbers);
// Reads alpha or beta from host memory.
double scalar_at(const void* pointer, Float type);

int64_t product(const Dims& dims);
Dims row_major_strides(const Dims& dims);
// The offset of every element, in row-major order.
Dims offsets(const Dims& dims, const Dims& strides);

struct Array {
  Float type = Float::kSingle;
  Dims dims;
  Dims strides;

  bool operator==(const Array&) const = default;
  size_t span_bytes() const;
  bool overlaps_itself() const;

  // Numbers are in row-major order, whatever the strides.
  Numbers read(const void* data) const;
  void write(void* data, const Numbers& numbers) const;

  // Gives beta times an output's contents, which are not read if beta is 0.
  Numbers read_scaled(const void* data, double beta) const;
  // Done to an output before inputs are read, since a GPU may write while it still reads.
  void poison(void* data) const;
};

// sum += factor * numbers
void add_scaled(Numbers& sum, double factor, const Numbers& numbers);

}  // namespace stand_in
