// Products with a csr matrix, and embeddings. Both have gradients that touch only some rows.

#include <algorithm>
#include <array>

#include "runtime/autograd/tape.h"
#include "runtime/call/compute.h"
#include "runtime/sparse/native.h"

namespace mxrt::sparse {
namespace {

constexpr StorageType kRowSparse = StorageType::kRowSparse;

/// As a row_sparse array.
NDArray multiply(const Parts& matrix, const Shape& shape, bool transposed, const NDArray& rhs) {
  Ints rows;
  for (const int64_t position : matrix.pattern->positions) rows.push_back(position / shape[1]);
  const Ints& columns = matrix.pattern->indices;
  const NDArray terms =
      compute("dot", {matrix.values, read_items(rhs, kRowSparse, transposed ? rows : columns)}, {},
              [](const ir::Values& in) { return along_axis(in[0], 0, in[1].rank()) * in[1]; });
  return accumulated(kRowSparse, values_shape(kRowSparse, rhs.shape(), shape[transposed ? 1 : 0]),
                     transposed ? columns : rows, terms);
}

NDArray recorded_product(const NDArray& lhs, bool transposed, const NDArray& rhs) {
  const Parts matrix = parts_of(lhs);
  std::vector<NDArray> results{multiply(matrix, lhs.shape(), transposed, rhs)};
  record_rule("dot", std::array{&rhs}, results,
              [transposed, shape = lhs.shape(), pattern = matrix.pattern,
               values = thread_state().recording ? Snapshot(matrix.values) : Snapshot()](
                  const std::vector<NDArray>& head_gradients) {
                return std::vector{
                    multiply({values.get(), pattern}, shape, !transposed, head_gradients[0])};
              });
  return results[0];
}

NDArray flipped(const NDArray& matrix) { return invoke("transpose", {matrix})[0]; }

}  // namespace

NDArray try_product(const Request& request) {
  if (!is_among(request.op, "dot")) return {};
  const NDArray& lhs = request.in[0];
  const NDArray& rhs = request.in[1];
  const bool transpose_a = request.op.number("transpose_a") != 0;
  const bool transpose_b = request.op.number("transpose_b") != 0;
  const auto is_csr = [](const NDArray& x) { return x.storage_type() == StorageType::kCsr; };
  if (is_csr(lhs) && !request.wants(0) && (!transpose_b || rhs.shape().size() == 2))
    return recorded_product(lhs, transpose_a, transpose_b ? flipped(rhs) : rhs);
  if (is_csr(rhs) && !request.wants(1) && lhs.shape().size() == 2)
    return flipped(recorded_product(rhs, !transpose_b, transpose_a ? lhs : flipped(lhs)));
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
