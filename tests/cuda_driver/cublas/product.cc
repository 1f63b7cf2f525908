#include "cublas/product.h"

#include <limits>
#include <utility>

namespace stand_in {
namespace {

Float float_of(cudaDataType_t type) {
  if (type == CUDA_R_16F) return Float::kHalf;
  if (type == CUDA_R_16BF) return Float::kBfloat;
  if (type == CUDA_R_32F) return Float::kSingle;
  require(type == CUDA_R_64F, CUBLAS_STATUS_NOT_SUPPORTED, "this data type is not imitated");
  return Float::kDouble;
}

Array matrix(const Layout& layout, int32_t operation = CUBLAS_OP_N) {
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  const int64_t rows = layout.rows;
  const int64_t columns = layout.columns;
  require(rows > 0 && columns > 0 && layout.batch_count > 0, CUBLAS_STATUS_INVALID_VALUE,
          "a matrix is empty");
  require(layout.leading_dimension >= rows, CUBLAS_STATUS_INVALID_VALUE,
          "a leading dimension is less than the number of rows");
  require(columns <= kMost && layout.leading_dimension <= kMost && layout.batch_stride >= 0,
          CUBLAS_STATUS_NOT_SUPPORTED, "a size passes 32 bits, or a batch stride is negative");
  require(operation == CUBLAS_OP_N || operation == CUBLAS_OP_T, CUBLAS_STATUS_INVALID_VALUE,
          "the transposition is neither N nor T");
  Array array{float_of(layout.type),
              {layout.batch_count, rows, columns},
              {layout.batch_stride, 1, layout.leading_dimension}};
  if (operation == CUBLAS_OP_T) {
    std::swap(array.dims[1], array.dims[2]);
    std::swap(array.strides[1], array.strides[2]);
  }
  return array;
}

}  // namespace

Product::Product(const Operation& operation, const Layout& a_layout, const Layout& b_layout,
                 const Layout& c_layout, const Layout& d_layout)
    : a(matrix(a_layout, operation.transpose_a)),
      b(matrix(b_layout, operation.transpose_b)),
      c(matrix(c_layout)),
      d(matrix(d_layout)),
      bias{d.type, d.dims, {0, 1, 0}},
      has_bias(operation.epilogue == CUBLASLT_EPILOGUE_BIAS),
      scale_type(float_of(operation.scale_type)),
      input_precision(a.type) {
  require(a.dims == Dims{d.dims[0], d.dims[1], b.dims[1]} &&
              b.dims == Dims{d.dims[0], a.dims[2], d.dims[2]} && c.dims == d.dims,
          CUBLAS_STATUS_INVALID_VALUE, "the shapes or batch counts do not agree");
  require(!d.overlaps_itself(), CUBLAS_STATUS_INVALID_VALUE, "the matrices of D overlap");
  require(has_bias || operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT, CUBLAS_STATUS_NOT_SUPPORTED,
          "this epilogue is not imitated");

  const bool widens = size_of(a.type) == 2 && d.type == Float::kSingle;
  require(a.type == b.type && c.type == d.type && (a.type == d.type || widens),
          CUBLAS_STATUS_NOT_SUPPORTED, "the data types do not go together");
  const bool is_double = a.type == Float::kDouble;
  if (operation.compute_type == CUBLAS_COMPUTE_32F_FAST_TF32 && a.type == Float::kSingle) {
    input_precision = Float::kTf32;
  } else {
    require(operation.compute_type == (is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F),
            CUBLAS_STATUS_NOT_SUPPORTED, "the compute type does not go with the data");
  }
  require(scale_type == (is_double ? Float::kDouble : Float::kSingle), CUBLAS_STATUS_NOT_SUPPORTED,
          "the scale type does not go with the compute type");
}

void Product::compute(const Operands& operands) const {
  Numbers result = c.read_scaled(operands.c, operands.beta);
  d.poison(operands.d);
  Numbers left = a.read(operands.a);
  Numbers right = b.read(operands.b);
  round_to(input_precision, left);
  round_to(input_precision, right);

  const int64_t rows = d.dims[1];
  const int64_t columns = d.dims[2];
  const int64_t depth = a.dims[2];
  for (int64_t row = 0; row < d.dims[0] * rows; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      const double factor = operands.alpha * left[row * depth + k];
      const double* from = &right[(row / rows * depth + k) * columns];
      double* to = &result[row * columns];
      for (int64_t column = 0; column < columns; ++column) to[column] += factor * from[column];
    }
  }
  if (has_bias) add_scaled(result, 1, bias.read(operands.bias));
  d.write(operands.d, result);
}

}  // namespace stand_in
