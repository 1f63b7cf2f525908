// An optimizer's step on only the rows that a row_sparse gradient holds.

#include <algorithm>

#include "runtime/sparse/native.h"

namespace mxrt::sparse {

NDArray try_lazy_update(const Request& request) {
  const bool lazy =
      is_among(request.op, "sgd_update sgd_mom_update adam_update")
          ? request.op.number("lazy_update") != 0
          : is_among(request.op,
                     "ftrl_update _sparse_adagrad_update _contrib_group_adagrad_update");
  const auto is_csr = [](const NDArray& x) { return x.storage_type() == StorageType::kCsr; };
  if (!lazy || request.in[1].storage_type() != StorageType::kRowSparse ||
      std::any_of(request.in.begin(), request.in.end(), is_csr) ||
      (request.out && is_csr(request.out)))
    return {};

  const Unrecorded unrecorded;
  const NDArray& weight = request.in[0];
  const NDArray result = request.out ? request.out : copy_to(weight, weight.context());
  if (request.out && !result.same_memory(weight)) assign(result, weight);
  const PatternPointer touched = parts_of(request.in[1]).pattern;
  const Ints& rows = touched->indices;
  if (rows.empty()) return result;

  std::vector<NDArray> pieces;
  for (const NDArray& input : request.in)
    pieces.push_back(read_items(input, StorageType::kRowSparse, rows));
  std::vector<int> states;
  write_rows(result, rows, request.apply(pieces, &states));
  for (const int state : states) write_rows(request.in[state], rows, pieces[state]);
  return result;
}

}  // namespace mxrt::sparse
