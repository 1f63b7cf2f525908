#include "symbol/bindings.h"

#include "base/suggest.h"
#include "runtime/sparse/array.h"
#include "runtime/sparse/storage_rules.h"

namespace mxrt {
namespace {

/// The shape of each variable. Throws, naming those that remain unknown.
std::vector<Shape> variable_shapes(const SymbolIndex& index, const ShapesByName& given) {
  constexpr size_t kMostNames = 10;
  const std::vector<ops::PartialShape> inferred = infer_shapes(index, given, current_mode());
  std::vector<Shape> shapes;
  std::vector<std::string_view> unknown;
  for (const auto& variable : index.variables()) {
    if (!ops::is_complete(inferred[variable.entry]) && unknown.size() < kMostNames)
      unknown.push_back(variable.node->name);
    shapes.push_back(inferred[variable.entry].value_or(Shape()));
  }
  require(unknown.empty(), "the shapes given do not decide those of ", listed(unknown),
          unknown.size() == kMostNames ? " and perhaps more" : "",
          ". Pass the shape of each data input by name, as in data=(1, 3, 224, 224).");
  return shapes;
}

/// For each entry, whether every user sends it a row_sparse gradient.
std::vector<bool> row_sparse_gradients(const SymbolIndex& index,
                                       const sparse::StorageTypes& storage) {
  std::vector<bool> all_sparse(index.entry_count(), true);
  for (const SymbolEntry& head : index.symbol().outputs()) all_sparse[index.entry(head)] = false;
  for (const SymbolNodePointer& node : index.nodes()) {
    sparse::StorageTypes inputs;
    for (const SymbolEntry& input : node->inputs) inputs.push_back(storage[index.entry(input)]);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!sparse::has_row_sparse_gradient(node->op->instance, inputs, i))
        all_sparse[index.entry(node->inputs[i])] = false;
    }
  }
  return all_sparse;
}

/// A variable outside any group goes with the first operator that uses it.
std::vector<std::optional<Context>> homes(const SymbolIndex& index, const Placement& placement) {
  std::vector<std::optional<Context>> found(index.entry_count());
  for (const SymbolNodePointer& node : index.nodes()) {
    const std::optional<Context> own = placed(*node, placement);
    found[index.entry({node, 0})] = own;
    for (const SymbolEntry& input : node->inputs) {
      if (!found[index.entry(input)]) found[index.entry(input)] = own;
    }
  }
  return found;
}

}  // namespace

NDArray reuse_or_allocate(const NDArray& old, const TensorType& type, StorageType storage,
                          Context context) {
  if (old && old.type() == type && old.storage_type() == storage) return old.detached();
  if (storage != StorageType::kDense) return sparse::zeros(storage, type, context);
  const bool fits =
      old && !old.is_sparse() && old.dtype() == type.dtype && old.type().size() >= type.size();
  return fits ? old.view(0, type.shape) : lazy_zeros(type, context);
}

Bindings allocate_bindings(const Symbol& symbol, Context context, const Specification& given,
                           std::vector<GradientRequest> requests) {
  const SymbolIndex index(symbol);
  const std::vector<Shape> sizes = variable_shapes(index, given.shapes);
  const std::vector<PartialType> dtypes = infer_types(index, given.types, DType::kFloat32);
  sparse::StorageTypes declared;
  for (const auto& variable : index.variables()) {
    const auto found = given.storage.find(variable.node->name);
    declared.push_back(found != given.storage.end() ? found->second
                                                    : declared_storage(*variable.node));
  }
  const std::vector<bool> by_rows = row_sparse_gradients(index, infer_storage(index, declared));
  const std::vector<std::optional<Context>> places = homes(index, given.placement);

  Bindings bindings;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto& [node, entry, auxiliary] = index.variables()[i];
    const auto allocate = [&, entry = entry](StorageType storage) {
      return reuse_or_allocate({}, {sizes[i], dtypes[entry].value_or(DType::kFloat32)}, storage,
                               places[entry].value_or(context));
    };
    const size_t argument = bindings.arguments.size();
    (auxiliary ? bindings.auxiliary : bindings.arguments).push_back(allocate(declared[i]));
    if (auxiliary) continue;
    const bool wanted = argument < requests.size() && requests[argument] != GradientRequest::kNone;
    bindings.gradients.push_back(
        wanted ? allocate(by_rows[entry] ? StorageType::kRowSparse : StorageType::kDense)
               : NDArray());
  }
  require(requests.size() == bindings.arguments.size(), "the symbol has ",
          bindings.arguments.size(), " arguments, but grad_req has ", requests.size(), " entries");
  bindings.requests = std::move(requests);
  return bindings;
}

Bindings reshape_bindings(const SymbolIndex& index, const Bindings& old, const ShapesByName& shapes,
                          bool partial_shaping, bool allow_up_sizing) {
  const std::vector<Shape> sizes = variable_shapes(index, shapes);
  Bindings result;
  result.requests = old.requests;
  result.outputs = old.outputs;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto& variable = index.variables()[i];
    const std::string& name = variable.node->name;
    std::vector<NDArray>& list = variable.auxiliary ? result.auxiliary : result.arguments;
    const NDArray& array = (variable.auxiliary ? old.auxiliary : old.arguments)[list.size()];
    const TensorType type{sizes[i], array.dtype()};
    require(partial_shaping || shapes.contains(name) || type == array.type(), "reshape: '", name,
            "' would change from ", array.shape(), " to ", type.shape,
            " and lose its values. To allow that, pass partial_shaping=True.");
    require(allow_up_sizing || type.size() <= array.type().size(), "reshape: '", name,
            "' would grow from ", array.shape(), " to ", type.shape,
            " and need new memory. To allow that, pass allow_up_sizing=True.");
    const auto resized = [&](const NDArray& model) {
      return model ? reuse_or_allocate(model, type, model.storage_type(), model.context()) : model;
    };
    if (!variable.auxiliary) result.gradients.push_back(resized(old.gradients[list.size()]));
    list.push_back(resized(array));
  }
  return result;
}

}  // namespace mxrt
