#include "bindings.h"
#include "runtime/call/compute.h"
#include "runtime/sparse/array.h"

namespace mxrt::python {

void bind_sparse(py::module_& module) {
  module.def("sparse_zeros", [](StorageType storage, Shape shape, DType dtype, Context context) {
    return sparse::zeros(storage, {std::move(shape), dtype}, context);
  });
  module.def("make_sparse", [](StorageType storage, const Shape& shape, const NDArray& values,
                               const NDArray& indices, const std::optional<NDArray>& indptr) {
    NDArray result;
    without_gil([&] {
      const auto pattern = sparse::pattern_from_indices(
          storage, shape, download_integers(indices), indptr ? download_integers(*indptr) : Ints());
      result = sparse::make(storage, shape, {values, pattern});
    });
    return result;
  });
  module.def("sparse_values",
             [](const NDArray& array) { return sparse::stored_parts(array).values; });
  module.def("sparse_indices", [](const NDArray& array) {
    return upload(sparse::stored_parts(array).pattern->indices, array.context());
  });
  module.def("sparse_indptr", [](const NDArray& array) {
    return upload(sparse::stored_parts(array).pattern->indptr, array.context());
  });
  module.def("check_sparse_format", sparse::check_format);
}

}  // namespace mxrt::python
