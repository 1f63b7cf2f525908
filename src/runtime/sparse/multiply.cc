#include "runtime/sparse/multiply.h"

#include <algorithm>
#include <numeric>

#include "backend/cpu/sparse.h"
#include "runtime/call/compute.h"
#include "runtime/call/invoke.h"
#include "runtime/call/state.h"

namespace mxrt::sparse {
namespace {

using ir::Value;
using ir::Values;
using SharedInts = std::shared_ptr<const Ints>;

constexpr StorageType kRowSparse = StorageType::kRowSparse;
/// How many products of two elements exist at a time.
constexpr int64_t kTermsAtOnce = int64_t{1} << 20;

/// Adds each weight times row `sources` of `dense` to row `targets` of `total`.
void add_terms(const NDArray& total, const NDArray& weights, const NDArray& dense,
               const NDArray& sources, const NDArray& targets) {
  compute(
      "dot", {total, weights, dense, sources, targets}, {},
      [](const Values& in) {
        const Value terms = expand_dims(widen(in[1]), 1) * widen(take(in[2], in[3], 0));
        return put(in[0], in[4], terms, 0, ir::Combine::kAdd);
      },
      total);
}

/// A csr matrix, whose indices need not be those of a Pattern.
struct Matrix {
  NDArray values;
  SharedInts indices;
  SharedInts indptr;

  explicit Matrix(const Parts& parts)
      : values(parts.values),
        indices(parts.pattern, &parts.pattern->indices),
        indptr(parts.pattern, &parts.pattern->indptr) {}

  // These two return the numbers of what is left.
  Ints drop_empty_rows() {
    Ints rows;
    Ints starts(1);
    for (int64_t row = 0; row + 1 < std::ssize(*indptr); ++row) {
      if ((*indptr)[row + 1] == starts.back()) continue;
      rows.push_back(row);
      starts.push_back((*indptr)[row + 1]);
    }
    indptr = std::make_shared<Ints>(std::move(starts));
    return rows;
  }
  Ints drop_empty_columns(int64_t width) {
    auto [columns, slots] = distinct(*indices, width);
    indices = std::make_shared<Ints>(std::move(slots));
    return std::move(columns);
  }

  /// It or its transpose, which has so many `rows`, times a dense matrix.
  NDArray times(const NDArray& dense, bool transposed, int64_t rows) const {
    const Unrecorded unrecorded;
    const TensorType type{{rows, dense.shape()[1]}, dense.dtype()};
    const int64_t count = std::ssize(*indices);
    if (count == 0 || type.size() == 0) return mxrt::zeros(type, dense.context());
    const NDArray columns = as_operand(indices, values);
    if (values.backend().is_host() && is_float(type.dtype) && widened(type.dtype) == type.dtype) {
      return compute("dot", {values, columns, as_operand(indptr, values), dense},
                     {int64_t{transposed}, rows}, [&](const Values& in) {
                       return on_host(in, type.dtype, {type.shape},
                                      [transposed](const auto& operands, const auto& results) {
                                        cpu::csr_product(operands, transposed, results[0]);
                                      })[0];
                     });
    }
    const NDArray own_rows = as_operand(rows_of(*indptr), values);
    const NDArray total = mxrt::zeros({type.shape, widened(type.dtype)}, dense.context());
    const int64_t step = std::max<int64_t>(kTermsAtOnce / type.shape[1], 1);
    for (int64_t begin = 0; begin < count; begin += step) {
      const auto part = [&](const NDArray& x) {
        return x.view(begin, {std::min(step, count - begin)});
      };
      add_terms(total, part(values), dense, part(transposed ? own_rows : columns),
                part(transposed ? columns : own_rows));
    }
    return with_dtype(total, type.dtype);
  }
};

}  // namespace

NDArray multiply(const Parts& parts, const Shape& shape, bool transposed, const NDArray& rhs,
                 StorageType storage) {
  Matrix matrix(parts);
  const auto drop_empty = [&](bool rows) {
    return rows ? matrix.drop_empty_rows() : matrix.drop_empty_columns(shape[1]);
  };
  NDArray dense = rhs.is_sparse() ? read_items(rhs, kRowSparse, drop_empty(transposed)) : rhs;
  dense =
      dense.view(0, {dense.shape()[0], element_count(values_shape(kRowSparse, rhs.shape(), 1))});
  const auto with_rows = [&](int64_t rows) {
    return matrix.times(dense, transposed, rows)
        .view(0, values_shape(kRowSparse, rhs.shape(), rows));
  };
  if (storage == StorageType::kDense) return with_rows(shape[transposed ? 1 : 0]);
  const Shape whole = values_shape(kRowSparse, rhs.shape(), shape[transposed ? 1 : 0]);
  Ints rows = drop_empty(!transposed);
  const NDArray values = with_rows(std::ssize(rows));
  return make(kRowSparse, whole,
              {values, pattern_from_positions(kRowSparse, whole, std::move(rows))});
}

NDArray multiply_matrices(const NDArray& lhs, const NDArray& rhs) {
  const Unrecorded unrecorded;
  const Parts a = parts_of(lhs);
  const Parts b = parts_of(rhs);
  const Shape shape{lhs.shape()[0], rhs.shape()[1]};
  const NDArray total =
      mxrt::zeros({{element_count(shape), 1}, widened(lhs.dtype())}, lhs.context());
  // Fewer terms than elsewhere, since each comes with three indices.
  const int64_t room = std::min(kTermsAtOnce / 16, std::ssize(a.pattern->indices) + 1);
  Ints slots_a(room);
  Ints slots_b(room);
  Ints targets(room);
  int64_t count = 0;
  const auto add_pending = [&] {
    if (count == 0) return;
    const auto pending = [&](const Ints& list) {
      return as_operand(Ints(list.begin(), list.begin() + count), total);
    };
    add_terms(total, collect(a.values, pending(slots_a)),
              b.values.view(0, {b.values.type().size(), 1}), pending(slots_b), pending(targets));
    count = 0;
  };
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t i = a.pattern->indptr[row]; i < a.pattern->indptr[row + 1]; ++i) {
      const int64_t inner = a.pattern->indices[i];
      for (int64_t j = b.pattern->indptr[inner]; j < b.pattern->indptr[inner + 1]; ++j) {
        slots_a[count] = i;
        slots_b[count] = j;
        targets[count] = row * shape[1] + b.pattern->indices[j];
        if (++count == room) add_pending();
      }
    }
  }
  add_pending();
  return with_dtype(total, lhs.dtype()).view(0, shape);
}

NDArray transposed_matrix(const NDArray& matrix) {
  const auto [values, pattern] = parts_of(matrix);
  const Shape shape{matrix.shape()[1], matrix.shape()[0]};
  Ints indptr(shape[0] + 1);
  for (const int64_t column : pattern->indices) ++indptr[column + 1];
  std::partial_sum(indptr.begin(), indptr.end(), indptr.begin());
  Ints next = indptr;
  Ints indices(pattern->indices.size());
  Ints slots(indices.size());
  for (int64_t row = 0; row < shape[1]; ++row) {
    for (int64_t slot = pattern->indptr[row]; slot < pattern->indptr[row + 1]; ++slot) {
      const int64_t place = next[pattern->indices[slot]]++;
      indices[place] = row;
      slots[place] = slot;
    }
  }
  return make(StorageType::kCsr, shape,
              {collect(values, std::move(slots)),
               pattern_from_rows(shape, std::move(indices), std::move(indptr))});
}

NDArray sum_along(const Parts& parts, const Shape& shape, int64_t axis) {
  const Unrecorded unrecorded;
  Matrix matrix(parts);
  // Every value of a row meets the same 1, so that no vector is as long as the rows are.
  if (axis == 1) matrix.indices = std::make_shared<Ints>(matrix.indices->size());
  const NDArray factors =
      ones({{axis == 0 ? shape[0] : 1, 1}, parts.values.dtype()}, parts.values.context());
  return matrix.times(factors, axis == 0, shape[1 - axis]).view(0, {shape[1 - axis]});
}

}  // namespace mxrt::sparse
