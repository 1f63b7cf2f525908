#pragma once

#include "compiler/schedule/view.h"

namespace mxrt::compiler {

/// An operand of a MatMul step, as a row-major BLAS describes it.
struct Matrices {
  explicit Matrices(const View& view)
      : batch_strides(view.strides.begin(), view.strides.end() - 2) {
    const int64_t rows = view.shape[view.rank() - 2];
    const int64_t columns = view.shape.back();
    const int64_t row_stride = view.strides[view.rank() - 2];
    const int64_t column_stride = view.strides.back();
    transposed = (columns > 1 && column_stride != 1) || (rows > 1 && row_stride < columns);
    if (transposed) {
      leading = columns > 1 ? column_stride : rows;
    } else {
      leading = rows > 1 ? row_stride : columns;
    }
  }

  int64_t offset(const Shape& batch, int64_t index) const {
    int64_t total = 0;
    for (int64_t axis = std::ssize(batch) - 1; axis >= 0; index /= batch[axis--]) {
      total += index % batch[axis] * batch_strides[axis];
    }
    return total;
  }

  Ints batch_strides;
  bool transposed;
  int64_t leading;
};

}  // namespace mxrt::compiler
