#include "symbol/executor.h"

#include <algorithm>
#include <array>

#include "c_api/handles.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

using Names = std::vector<std::string>;

Placement placement_of(MXNET_GROUP_PARAMETERS) {
  const Names names = texts(groups, group_count, "groups");
  items(group_device_types, group_count, "group_device_types");
  items(group_device_ids, group_count, "group_device_ids");
  Placement placement;
  for (size_t i = 0; i < names.size(); ++i)
    placement[names[i]] = make_context(group_device_types[i], group_device_ids[i]);
  return placement;
}

std::vector<GradientRequest> requests_for(const Names& arguments, uint32_t count,
                                          const char** names, const char** requests) {
  const Names given = texts(requests, std::max(count, 1U), "requests");
  std::vector<GradientRequest> all;
  if (count == 0) {
    all.assign(arguments.size(), request_named(given[0]));
  } else if (names == nullptr) {
    for (const std::string& word : given) all.push_back(request_named(word));
  } else {
    Settings by_name = settings(count, names, requests);
    for (const std::string& name : arguments)
      all.push_back(request_named(by_name.emplace(name, "null").first->second));
  }
  return all;
}

std::map<std::string, StorageType> unpack_storage(const Names& names, const int* storage) {
  items(storage, std::ssize(names), "storage");
  std::map<std::string, StorageType> all;
  for (size_t i = 0; i < names.size(); ++i) all[names[i]] = storage_numbered(storage[i]);
  return all;
}

/// Puts the sibling's auxiliary states, and its named arguments with their gradients, in place.
void share(Bindings& bindings, const Symbol& symbol, const Executor& sibling, const Names& shared) {
  const auto take = [&](Symbol::Inputs which, std::vector<NDArray> Bindings::* list,
                        const Names& wanted) {
    const Names ours = symbol.input_names(which);
    const Names theirs = sibling.symbol().input_names(which);
    for (size_t i = 0; i < ours.size(); ++i) {
      NDArray& fresh = (bindings.*list)[i];
      if (!fresh || std::find(wanted.begin(), wanted.end(), ours[i]) == wanted.end()) continue;
      const size_t place = std::find(theirs.begin(), theirs.end(), ours[i]) - theirs.begin();
      const NDArray old = place < theirs.size() ? (sibling.bindings().*list)[place] : NDArray();
      require(old && old.type() == fresh.type(), "the sibling has no array like '", ours[i],
              "', of shape ", fresh.shape(), " and dtype ", fresh.dtype());
      fresh = old;
    }
  };
  take(Symbol::Inputs::kArguments, &Bindings::arguments, shared);
  take(Symbol::Inputs::kArguments, &Bindings::gradients, shared);
  take(Symbol::Inputs::kAuxiliary, &Bindings::auxiliary,
       symbol.input_names(Symbol::Inputs::kAuxiliary));
}

/// Lets the arguments that are not shared use the pool's memory. It keeps the larger array.
void use_pool(Bindings& bindings, const Names& arguments, const Names& shared,
              std::map<std::string, NDArray>& pool) {
  const auto pooled = [&](const std::string& key, NDArray& array) {
    if (!array) return;
    NDArray& kept = pool[key];
    array = reuse_or_allocate(kept, array.type(), array.storage_type(), array.context());
    if (!kept || !kept.overlaps(array)) kept = array;
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (std::find(shared.begin(), shared.end(), arguments[i]) != shared.end()) continue;
    pooled(arguments[i], bindings.arguments[i]);
    pooled("grad of " + arguments[i], bindings.gradients[i]);
  }
}

void lend_bindings(const Bindings& bindings, MXNET_BOUND_PARAMETERS) {
  thread_local std::array<LentArrays, 3> lent;
  *argument_count = narrowed<uint32_t>(bindings.arguments.size());
  *state_count = narrowed<uint32_t>(bindings.auxiliary.size());
  *arguments = lent[0].keep(bindings.arguments);
  *gradients = lent[1].keep(bindings.gradients);
  *states = lent[2].keep(bindings.auxiliary);
}

void lend_pool(const std::map<std::string, NDArray>& pool, int* count, const char*** names,
               NDArrayHandle** arrays) {
  thread_local LentTexts lent_names;
  thread_local LentArrays lent_arrays;
  Names keys;
  std::vector<NDArray> values;
  for (const auto& [key, array] : pool) {
    keys.push_back(key);
    values.push_back(array);
  }
  *count = narrowed<int>(pool.size());
  *names = lent_names.keep(std::move(keys));
  *arrays = lent_arrays.keep(std::move(values));
}

const Executor* sibling_of(ExecutorHandle handle) {
  return handle != nullptr ? &behind<Executor>(handle) : nullptr;
}

template <class Size>
void simple_bind(MXNET_SIMPLE_BIND_PARAMETERS(Size)) {
  NEEDS(symbol, pool_count, argument_count, arguments, gradients, state_count, states, result)
      .check();
  const Symbol whole = symbol_of(symbol);
  const Context context = make_context(device_type, device_id);
  const Names names = whole.input_names(Symbol::Inputs::kArguments);
  const Names shared = texts(shared_names, shared_count, "shared_names");
  const Specification given{
      unpack_shapes(texts(shape_names, shape_count, "shape_names"), starts, sizes),
      unpack_types(texts(dtype_names, dtype_count, "dtype_names"), dtypes),
      unpack_storage(texts(storage_names, storage_count, "storage_names"), storage),
      placement_of(group_count, groups, group_device_types, group_device_ids)};
  Bindings bindings = allocate_bindings(
      whole, context, given, requests_for(names, request_count, request_names, requests));
  if (sibling != nullptr) share(bindings, whole, behind<Executor>(sibling), shared);

  std::map<std::string, NDArray> pooled;
  if (*pool_count >= 0) {
    NEEDS(new_pool_names, new_pool).check();
    const Names keys = texts(pool_names, *pool_count, "pool_names");
    const std::vector<NDArray> arrays = arrays_of(pool, *pool_count, "pool");
    for (size_t i = 0; i < keys.size(); ++i) pooled[keys[i]] = arrays[i];
    use_pool(bindings, names, shared, pooled);
  }
  *result = new Executor(whole, context, bindings, given.placement, sibling_of(sibling));
  lend_bindings(bindings, argument_count, arguments, gradients, state_count, states);
  if (*pool_count >= 0) lend_pool(pooled, pool_count, new_pool_names, new_pool);
}

template <class Size>
void reshape(MXNET_RESHAPE_PARAMETERS(Size)) {
  NEEDS(original, argument_count, arguments, gradients, state_count, states, result).check();
  const auto& old = behind<Executor>(original);
  const Bindings bindings =
      old.reshaped(unpack_shapes(texts(shape_names, shape_count, "shape_names"), starts, sizes),
                   others_may_change != 0, may_grow != 0);
  *result =
      new Executor(old.symbol(), make_context(device_type, device_id), bindings,
                   placement_of(group_count, groups, group_device_types, group_device_ids), &old);
  lend_bindings(bindings, argument_count, arguments, gradients, state_count, states);
}

}  // namespace

int MXExecutorBind(SymbolHandle symbol, int device_type, int device_id, MXNET_BIND_PARAMETERS,
                   ExecutorHandle* result) {
  return MXExecutorBindX(symbol, device_type, device_id, 0, nullptr, nullptr, nullptr, count,
                         arguments, gradients, requests, state_count, states, result);
}

int MXExecutorBindX(SymbolHandle symbol, int device_type, int device_id, MXNET_GROUP_PARAMETERS,
                    MXNET_BIND_PARAMETERS, ExecutorHandle* result) {
  return MXExecutorBindEX(symbol, device_type, device_id, group_count, groups, group_device_types,
                          group_device_ids, count, arguments, gradients, requests, state_count,
                          states, nullptr, result);
}

int MXExecutorBindEX(SymbolHandle symbol, int device_type, int device_id, MXNET_GROUP_PARAMETERS,
                     MXNET_BIND_PARAMETERS, ExecutorHandle sibling, ExecutorHandle* result) {
  return guard(NEEDS(symbol, result), [&] {
    Bindings bindings;
    bindings.arguments = arrays_of(arguments, count, "arguments");
    bindings.gradients = optional_arrays(gradients, count);
    for (const uint32_t request : items(requests, count, "requests"))
      bindings.requests.push_back(request_numbered(request));
    bindings.auxiliary = arrays_of(states, state_count, "states");
    *result =
        new Executor(symbol_of(symbol), make_context(device_type, device_id), std::move(bindings),
                     placement_of(group_count, groups, group_device_types, group_device_ids),
                     sibling_of(sibling));
  });
}

#define DEFINE_SIMPLE_BIND(name, Size)                                                         \
  int name(MXNET_SIMPLE_BIND_PARAMETERS(Size)) {                                               \
    return guard(NEEDS(), [&] {                                                                \
      simple_bind(symbol, device_type, device_id, group_count, groups, group_device_types,     \
                  group_device_ids, request_count, request_names, requests, shape_count,       \
                  shape_names, sizes, starts, dtype_count, dtype_names, dtypes, storage_count, \
                  storage_names, storage, shared_count, shared_names, pool_count, pool_names,  \
                  pool, new_pool_names, new_pool, argument_count, arguments, gradients,        \
                  state_count, states, sibling, result);                                       \
    });                                                                                        \
  }
DEFINE_SIMPLE_BIND(MXExecutorSimpleBind, uint32_t)
DEFINE_SIMPLE_BIND(MXExecutorSimpleBindEx, int)
DEFINE_SIMPLE_BIND(MXExecutorSimpleBindEx64, int64_t)

#define DEFINE_RESHAPE(name, Size)                                                           \
  int name(MXNET_RESHAPE_PARAMETERS(Size)) {                                                 \
    return guard(NEEDS(), [&] {                                                              \
      reshape(others_may_change, may_grow, device_type, device_id, group_count, groups,      \
              group_device_types, group_device_ids, shape_count, shape_names, sizes, starts, \
              argument_count, arguments, gradients, state_count, states, original, result);  \
    });                                                                                      \
  }
DEFINE_RESHAPE(MXExecutorReshape, uint32_t)
DEFINE_RESHAPE(MXExecutorReshapeEx, int)

int MXExecutorFree(ExecutorHandle executor) { return release<Executor>(executor); }

int MXExecutorOutputs(ExecutorHandle executor, uint32_t* count, NDArrayHandle** outputs) {
  thread_local LentArrays lent;
  return guard(NEEDS(executor, count, outputs), [&] {
    const std::vector<NDArray>& arrays = behind<Executor>(executor).bindings().outputs;
    *count = narrowed<uint32_t>(arrays.size());
    *outputs = lent.keep(arrays);
  });
}

int MXExecutorForward(ExecutorHandle executor, int training) {
  return guard(NEEDS(executor), [&] { behind<Executor>(executor).forward(training != 0); });
}

int MXExecutorBackward(ExecutorHandle executor, uint32_t count, NDArrayHandle* head_gradients) {
  return MXExecutorBackwardEx(executor, count, head_gradients, 1);
}

int MXExecutorBackwardEx(ExecutorHandle executor, uint32_t count, NDArrayHandle* head_gradients,
                         int training) {
  return guard(NEEDS(executor), [&] {
    items(head_gradients, count, "head_gradients");
    behind<Executor>(executor).backward(optional_arrays(head_gradients, count), training != 0);
  });
}

int MXExecutorPrint(ExecutorHandle executor, const char** text) {
  thread_local LentTexts lent;
  return guard(NEEDS(executor, text),
               [&] { *text = lent.keep_one(behind<Executor>(executor).describe()); });
}

int MXExecutorGetOptimizedSymbol(ExecutorHandle executor, SymbolHandle* result) {
  return guard(NEEDS(executor, result),
               [&] { *result = new_handle(behind<Executor>(executor).symbol()); });
}

int MXExecutorSetMonitorCallback(ExecutorHandle executor, ExecutorMonitorCallback show,
                                 void* user) {
  return MXExecutorSetMonitorCallbackEX(executor, show, user, false);
}

int MXExecutorSetMonitorCallbackEX(ExecutorHandle executor, ExecutorMonitorCallback show,
                                   void* user, bool inputs_too) {
  return guard(NEEDS(executor), [&] {
    behind<Executor>(executor).set_monitor(monitor_for(show, user, inputs_too));
  });
}
