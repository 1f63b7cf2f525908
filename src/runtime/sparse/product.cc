// Products with a csr matrix, and embeddings. Both have gradients that touch only some rows.

#include <algorithm>
#include <array>

#include "runtime/autograd/tape.h"
#include "runtime/call/compute.h"
#include "runtime/sparse/multiply.h"
#include "runtime/sparse/native.h"

namespace mxrt::sparse {
namespace {

constexpr StorageType kRowSparse = StorageType::kRowSparse;
constexpr StorageType kDense = StorageType::kDense;
constexpr StorageType kCsr = StorageType::kCsr;

NDArray flipped(const NDArray& matrix) { return invoke("transpose", {matrix})[0]; }

/// The transpose of a row_sparse matrix, as csr. Every row has the same columns.
NDArray flipped_to_csr(const NDArray& matrix) {
  const Unrecorded unrecorded;
  const auto [values, pattern] = parts_of(matrix);
  const Shape shape{matrix.shape()[1], matrix.shape()[0]};
  const int64_t each = std::ssize(pattern->indices);
  Ints indices(shape[0] * each);
  Ints indptr(1);
  for (int64_t row = 0; row < shape[0]; ++row) {
    std::ranges::copy(pattern->indices, indices.begin() + row * each);
    indptr.push_back((row + 1) * each);
  }
  return make(kCsr, shape,
              {flipped(values).view(0, {shape[0] * each}),
               pattern_from_rows(shape, std::move(indices), std::move(indptr))});
}

/// `matrix` or its transpose times `rhs`. With `flip`, the result is the transpose of that.
NDArray recorded_product(const NDArray& matrix, bool transposed, const NDArray& rhs,
                         StorageType storage, bool flip = false) {
  const Parts parts = parts_of(matrix);
  const bool dense = storage == kDense || (flip && storage != kCsr);
  std::vector results{
      multiply(parts, matrix.shape(), transposed, rhs, dense ? kDense : kRowSparse)};
  if (flip) results[0] = dense ? flipped(results[0]) : flipped_to_csr(results[0]);
  record_rule(
      "dot", std::array{&rhs}, results,
      [transposed, flip, shape = matrix.shape(), pattern = parts.pattern,
       values = thread_state().recording ? Snapshot(parts.values)
                                         : Snapshot()](const std::vector<NDArray>& head_gradients) {
        const NDArray head = flip ? flipped(head_gradients[0]) : head_gradients[0];
        return std::vector{multiply({values.get(), pattern}, shape, !transposed, head, kRowSparse)};
      });
  return results[0];
}

NDArray fully_connected(const Request& request) {
  NDArray product = recorded_product(request.in[0], false, flipped(request.in[1]), kDense);
  if (request.in.size() == 2) return product;
  const NDArray bias = invoke("Reshape", {request.in[2]}, {{"shape", "(1, -1)"}})[0];
  return invoke("broadcast_add", {product, bias})[0];
}

}  // namespace

NDArray try_product(const Request& request) {
  if (!is_among(request.op, "dot FullyConnected")) return {};
  const NDArray& lhs = request.in[0];
  const NDArray& rhs = request.in[1];
  const bool sparse_lhs = lhs.storage_type() == kCsr && !request.wants(0);
  if (is_among(request.op, "FullyConnected"))
    return sparse_lhs && request.type.size() > 0 ? fully_connected(request) : NDArray();
  const bool transpose_a = request.op.number("transpose_a") != 0;
  const bool transpose_b = request.op.number("transpose_b") != 0;
  if (sparse_lhs && rhs.storage_type() == kCsr && !request.wants(1))
    return multiply_matrices(transpose_a ? transposed_matrix(lhs) : lhs,
                             transpose_b ? transposed_matrix(rhs) : rhs);
  if (sparse_lhs && (!transpose_b || rhs.shape().size() == 2))
    return recorded_product(lhs, transpose_a, transpose_b ? flipped(rhs) : rhs, request.storage);
  if (rhs.storage_type() == kCsr && !request.wants(1) && lhs.shape().size() == 2)
    return recorded_product(rhs, !transpose_b, transpose_a ? lhs : flipped(lhs), request.storage,
                            true);
  return {};
}

NDArray try_embedding(const Request& request) {
  if (!is_among(request.op, "Embedding _contrib_SparseEmbedding")) return {};
  const NDArray& weight = request.in[1];
  if (!weight.is_sparse() && !request.wants(1))
    return request.apply({converted(request.in[0], StorageType::kDense), weight});
  Ints rows = download_integers(converted(request.in[0], StorageType::kDense));
  for (int64_t& row : rows) row = std::clamp<int64_t>(row, 0, weight.shape()[0] - 1);
  std::vector results{read_items(weight, kRowSparse, rows).view(0, request.type.shape)};
  const Shape items = values_shape(kRowSparse, weight.shape(), std::ssize(rows));
  record_rule(request.op.name(), pointers_to(request.in), results,
              [=, shape = weight.shape()](const std::vector<NDArray>& head_gradients) {
                return std::vector{NDArray(), accumulated(kRowSparse, shape, rows,
                                                          head_gradients[0].view(0, items))};
              });
  return results[0];
}

}  // namespace mxrt::sparse
