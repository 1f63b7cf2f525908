#pragma once

#include "ops/registry.h"
#include "runtime/array/ndarray.h"

namespace mxrt::sparse {

using StorageTypes = std::vector<StorageType>;

/// Whether the operator works element by element, and gives zero where all inputs are zero.
bool keeps_zeros(const ops::Instance& op);

/// The storage type of an operator's outputs, as in 1.9.1.
StorageType result_storage(const ops::Instance& op, const StorageTypes& inputs);

/// Whether the gradient of that input touches only some of its rows.
bool has_row_sparse_gradient(const ops::Instance& op, const StorageTypes& inputs, size_t input);

/// Whether the operator's name is among the words of `names`.
bool is_among(const ops::Instance& op, std::string_view names);

}  // namespace mxrt::sparse
