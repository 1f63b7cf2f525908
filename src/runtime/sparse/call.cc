#include "runtime/sparse/call.h"

#include <algorithm>

#include "ir/graph.h"
#include "runtime/autograd/tape.h"
#include "runtime/sparse/native.h"

namespace mxrt::sparse {
namespace {

/// A change of format is the identity, so its gradient goes where the original's would.
NDArray converted_on_tape(const NDArray& array, StorageType storage) {
  NDArray result = converted(array, storage);
  result.set_entry(array.entry());
  return result;
}

std::vector<NDArray> through_dense_copies(const ir::Function& function, Arrays inputs,
                                          CallOptions options, StorageType storage) {
  std::vector<NDArray> dense;
  for (const NDArray* input : inputs)
    dense.push_back(converted_on_tape(*input, StorageType::kDense));
  if (!options.out.empty()) options.context = std::exchange(options.out, {})[0]->context();
  std::vector<int> updated;
  options.updated = &updated;
  std::vector<NDArray> results = invoke_plan(function, pointers_to(dense), options);
  for (const int input : updated) {
    if (inputs[input]->is_sparse()) assign(*inputs[input], dense[input]);
  }
  for (NDArray& result : results) result = converted_on_tape(result, storage);
  return results;
}

/// Lowering it on dense types checks the call, and costs nothing however large the arrays are.
TensorType result_type(const ir::Function& function, Arrays inputs) {
  ir::Graph graph;
  ir::Values values;
  for (const NDArray* input : inputs) values.push_back(graph.add_input(input->type()));
  ir::Call call(graph, values, current_mode());
  return function.build(call).at(0).type();
}

std::vector<NDArray> evaluate(const ir::Function& function, Arrays inputs,
                              const CallOptions& options) {
  const auto* op = dynamic_cast<const ops::Instance*>(&function);
  if (op == nullptr || inputs.empty())
    return through_dense_copies(function, inputs, options, StorageType::kDense);
  Request request{*op, {}, {}, result_type(function, inputs), {}};
  StorageTypes storages;
  for (const NDArray* input : inputs) {
    request.in.push_back(*input);
    storages.push_back(input->storage_type());
  }
  if (options.out.size() == 1 && options.out[0]->type() == request.type)
    request.out = options.out[0]->detached();
  request.storage = result_storage(*op, storages);
  for (const auto attempt : {try_elementwise, try_product, try_reduction, try_embedding,
                             try_selection, try_lazy_update}) {
    if (const NDArray result = attempt(request))
      return {request.out ? result : converted_on_tape(result, request.storage)};
  }
  return through_dense_copies(function, inputs, options,
                              request.out ? StorageType::kDense : request.storage);
}

}  // namespace

bool Request::wants(size_t input) const {
  return thread_state().recording && is_on_tape(in[input]);
}

bool Request::wants_any() const {
  return thread_state().recording && std::any_of(in.begin(), in.end(), is_on_tape);
}

NDArray Request::apply(const std::vector<NDArray>& dense, std::vector<int>* updated) const {
  const Unrecorded unrecorded;
  return invoke_plan(op, pointers_to(dense), {.updated = updated})[0];
}

std::vector<NDArray> call(const ir::Function& function, Arrays inputs, const CallOptions& options) {
  return deliver(function, evaluate(function, inputs, options), options.out);
}

}  // namespace mxrt::sparse
