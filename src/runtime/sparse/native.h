#pragma once

// The operators that work on sparse arrays as they are. The others get dense copies.

#include "runtime/call/invoke.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"
#include "runtime/sparse/storage_rules.h"

namespace mxrt::sparse {

/// One call, whose shapes and dtypes have been checked.
struct Request {
  const ops::Instance& op;
  std::vector<NDArray> in;
  /// The array that the result is bound for, or an empty handle.
  NDArray out;
  TensorType type;
  StorageType storage;

  /// Whether the gradient of an input, or of any, may be asked for.
  bool wants(size_t input) const;
  bool wants_any() const;
  /// The operator itself on dense arrays, unrecorded.
  NDArray apply(const std::vector<NDArray>& dense, std::vector<int>* updated = nullptr) const;
};

// Each gives an empty handle if the call is not one that it knows. A result may be of any storage
// type, and is either new or `out`.

NDArray try_elementwise(const Request& request);
NDArray try_product(const Request& request);
NDArray try_reduction(const Request& request);
NDArray try_embedding(const Request& request);
NDArray try_selection(const Request& request);
NDArray try_lazy_update(const Request& request);

}  // namespace mxrt::sparse
