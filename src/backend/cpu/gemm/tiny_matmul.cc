// Products of matrices so small that a library's call would take longer than their arithmetic.

#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "compiler/schedule/matrices.h"

namespace mxrt::cpu {
namespace {

constexpr int kSide = 4;

struct Products {
  explicit Products(const Step& step)
      : a(step.inputs[0]),
        b(step.inputs[1]),
        batch(step.outputs[0].shape.begin(), step.outputs[0].shape.end() - 2),
        rows(step.outputs[0].shape[batch.size()]),
        columns(step.outputs[0].shape.back()),
        depth(step.inputs[0].shape.back()) {}

  compiler::Matrices a, b;
  Shape batch;
  int64_t rows, columns, depth;
};

/// A square of the result. At the edges it repeats the last row or column, and drops those.
template <class T>
void multiply_square(const Products& p, const T* a, const T* b, int64_t row, int64_t column,
                     T* to) {
  using Vector = typename VectorOf<T, kSide>::Type;
  const auto of_a = [&](int64_t i) {
    return std::min(row + i, p.rows - 1) * (p.a.transposed ? 1 : p.a.leading);
  };
  const auto of_b = [&](int64_t i) {
    return std::min(column + i, p.columns - 1) * (p.b.transposed ? p.b.leading : 1);
  };
  Vector sums[kSide] = {};  // NOLINT(modernize-avoid-c-arrays): to keep the vector's attributes
  for (int64_t k = 0; k < p.depth; ++k) {
    const Vector right{b[of_b(0)], b[of_b(1)], b[of_b(2)], b[of_b(3)]};
    for (int i = 0; i < kSide; ++i) sums[i] += a[of_a(i)] * right;
    a += p.a.transposed ? p.a.leading : 1;
    b += p.b.transposed ? 1 : p.b.leading;
  }
  to += row * p.columns + column;
  const int64_t count = p.columns - column;
  for (int i = 0; i < kSide && row + i < p.rows; ++i, to += p.columns) {
    if (count >= kSide) *reinterpret_cast<Vector*>(to) = sums[i];
    for (int j = 0; count < kSide && j < kSide - 1; ++j) {
      if (j < count) to[j] = sums[i][j];
    }
  }
}

template <class T>
void multiply_range(const Products* p, const Launch* launch, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    const T* a = launch->operand<T>(0) + p->a.offset(p->batch, i);
    const T* b = launch->operand<T>(1) + p->b.offset(p->batch, i);
    for (int64_t row = 0; row < p->rows; row += kSide) {
      for (int64_t column = 0; column < p->columns; column += kSide)
        multiply_square(*p, a, b, row, column, launch->operand<T>(2) + i * p->rows * p->columns);
    }
  }
}

}  // namespace

std::unique_ptr<Kernel> make_tiny_matmul(const Step& step) {
  const auto routine = step.outputs[0].dtype == DType::kFloat32
                           ? vectorized<multiply_range<float>>()
                           : vectorized<multiply_range<double>>();
  return kernel_from([routine, products = Products(step),
                      threads = threads_for(step.outputs[0].size())](const Launch& launch) {
    parallel_ranges(
        element_count(products.batch), threads,
        [&](int64_t begin, int64_t end, int /*part*/) { routine(&products, &launch, begin, end); });
  });
}

}  // namespace mxrt::cpu
