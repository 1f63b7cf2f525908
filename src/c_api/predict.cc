#include <algorithm>
#include <mutex>

#include "backend/registry.h"
#include "c_api/handles.h"
#include "io/array_list.h"
#include "io/symbol_json.h"
#include "mxnet/c_predict_api.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"
#include "symbol/predictor.h"
#include "symbol/quantization/served_weights.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

struct PredictorBox {
  explicit PredictorBox(Predictor made) : predictor(std::move(made)) {}
  Predictor predictor;
  std::mutex mutex;
  std::map<uint32_t, Lent<uint32_t>> shapes;
};

template <class Body>
void in_turn(PredictorHandle handle, const Body& body) {
  auto& box = behind<PredictorBox>(handle);
  const std::lock_guard lock(box.mutex);
  body(box.predictor);
}

void forward(PredictorHandle handle) {
  auto& box = behind<PredictorBox>(handle);
  std::unique_lock lock(box.mutex);
  box.predictor.forward(lock);
}

io::ArrayList read_arrays(const void* contents, int bytes) {
  require(bytes >= 0, "the number of bytes is ", bytes);
  return io::load_arrays_from_buffer({static_cast<const char*>(contents), size_t(bytes)});
}

std::map<std::string, NDArray> read_parameters(const void* params, int params_bytes) {
  // A graph may have no parameters.
  require(params != nullptr || params_bytes == 0, "params is null");
  const io::ArrayList list =
      params_bytes == 0 ? io::ArrayList()
                        : blaming([&] { return read_arrays(params, params_bytes); }, "params");
  require(list.names.size() == list.arrays.size(), "the arrays in params have no names");
  std::map<std::string, NDArray> parameters;
  for (size_t i = 0; i < list.names.size(); ++i) {
    const std::string& name = list.names[i];
    const bool prefixed = name.starts_with("arg:") || name.starts_with("aux:");
    if (list.arrays[i]) parameters[name.substr(prefixed ? 4 : 0)] = list.arrays[i];
  }
  return parameters;
}

/// A model's input is float32 unless the caller says otherwise.
Predictor load(const Symbol& symbol, const void* params, int params_bytes, Context context,
               const ShapesByName& shapes, TypesByName types = {}) {
  std::map<std::string, NDArray> parameters = read_parameters(params, params_bytes);
  for (const auto& input : shapes) {
    types.emplace(input.first, DType::kFloat32);
    parameters.erase(input.first);
  }
  for (const auto& parameter : parameters) types.erase(parameter.first);
  const std::optional<Symbol> rounded = round_weights(symbol, parameters);
  // Or the allocator would keep the float32 weights.
  if (rounded) backend_for(Context()).empty_cache();
  return {rounded.value_or(symbol), parameters, context, shapes, types};
}

Symbol parsed(const char* json) {
  return blaming([&] { return io::symbol_from_json(json).symbol; }, "json");
}

ShapesByName input_shapes(uint32_t count, const char** names, const uint32_t* starts,
                          const uint32_t* sizes) {
  return unpack_shapes(texts(names, count, "names"), starts, sizes);
}

Symbol layers_of(const Symbol& symbol, const std::vector<std::string>& layers) {
  if (layers.empty()) return symbol;
  const Symbol internals = symbol.internals();
  const std::vector<std::string> names = internals.output_names();
  std::vector<Symbol> chosen;
  for (const std::string& layer : layers) {
    auto found = std::find(names.begin(), names.end(), layer + "_output");
    if (found == names.end()) found = std::find(names.begin(), names.end(), layer);
    require(found != names.end(), "the symbol has no layer '", layer, "'");
    chosen.push_back(internals.output(found - names.begin()));
  }
  return Symbol::group(chosen);
}

struct ListedArray {
  std::string name;
  std::vector<float> elements;
  std::vector<uint32_t> sizes;
};
using FloatList = std::vector<ListedArray>;

}  // namespace

int MXPredCreate(const char* json, const void* params, int params_bytes, int device_type,
                 int device_id, uint32_t input_count, const char** names, const uint32_t* starts,
                 const uint32_t* sizes, PredictorHandle* predictor) {
  return guard(NEEDS(json, predictor), [&] {
    *predictor = new PredictorBox(load(parsed(json), params, params_bytes,
                                       make_context(device_type, device_id),
                                       input_shapes(input_count, names, starts, sizes)));
  });
}

int MXPredCreateEx(const char* json, const void* params, int params_bytes, int device_type,
                   int device_id, uint32_t input_count, const char** names, const uint32_t* starts,
                   const uint32_t* sizes, uint32_t dtype_count, const char** dtype_names,
                   const int* dtypes, PredictorHandle* predictor) {
  return guard(NEEDS(json, predictor), [&] {
    *predictor = new PredictorBox(
        load(parsed(json), params, params_bytes, make_context(device_type, device_id),
             input_shapes(input_count, names, starts, sizes),
             unpack_types(texts(dtype_names, dtype_count, "dtype_names"), dtypes)));
  });
}

int MXPredCreatePartialOut(const char* json, const void* params, int params_bytes, int device_type,
                           int device_id, uint32_t input_count, const char** names,
                           const uint32_t* starts, const uint32_t* sizes, uint32_t layer_count,
                           const char** layers, PredictorHandle* predictor) {
  return guard(NEEDS(json, predictor), [&] {
    const Symbol whole = parsed(json);
    const Symbol part = layers_of(whole, texts(layers, layer_count, "layers"));
    ShapesByName shapes = input_shapes(input_count, names, starts, sizes);
    // An input of the layers that are left out is no mistake.
    const std::vector<std::string> kept = part.input_names(Symbol::Inputs::kAll);
    for (const std::string& name : whole.input_names(Symbol::Inputs::kAll)) {
      if (std::find(kept.begin(), kept.end(), name) == kept.end()) shapes.erase(name);
    }
    *predictor = new PredictorBox(
        load(part, params, params_bytes, make_context(device_type, device_id), shapes));
  });
}

int MXPredCreateMultiThread(const char* json, const void* params, int params_bytes, int device_type,
                            int device_id, uint32_t input_count, const char** names,
                            const uint32_t* starts, const uint32_t* sizes, int count,
                            PredictorHandle* predictors) {
  return guard(NEEDS(json, predictors), [&] {
    require(count >= 1, "count must be at least 1, not ", count);
    const Predictor first =
        load(parsed(json), params, params_bytes, make_context(device_type, device_id),
             input_shapes(input_count, names, starts, sizes));
    std::vector<std::unique_ptr<PredictorBox>> all(count);
    for (auto& box : all) box = std::make_unique<PredictorBox>(first.reshaped({}));
    for (int i = 0; i < count; ++i) predictors[i] = all[i].release();
  });
}

int MXPredReshape(uint32_t input_count, const char** names, const uint32_t* starts,
                  const uint32_t* sizes, PredictorHandle original, PredictorHandle* predictor) {
  return guard(NEEDS(original, predictor), [&] {
    // Inferring shapes may call a Custom operator, so it is done on a copy, without the lock.
    std::optional<Predictor> old;
    in_turn(original, [&](const Predictor& model) { old = model; });
    *predictor =
        new PredictorBox(old.value().reshaped(input_shapes(input_count, names, starts, sizes)));
  });
}

int MXPredFree(PredictorHandle predictor) { return release<PredictorBox>(predictor); }

int MXPredSetInput(PredictorHandle predictor, const char* name, const float* elements,
                   uint32_t count) {
  return guard(NEEDS(predictor, name, elements), [&] {
    in_turn(predictor, [&](const Predictor& model) {
      const NDArray& input = model.input(name);
      require_size(input, count, name);
      input.copy_from_host(elements);
    });
  });
}

int MXPredForward(PredictorHandle predictor) {
  return guard(NEEDS(predictor), [&] { forward(predictor); });
}

int MXPredPartialForward(PredictorHandle predictor, int step, int* steps_left) {
  return guard(NEEDS(predictor, steps_left), [&] {
    if (step == 0) forward(predictor);
    *steps_left = 0;
  });
}

int MXPredGetOutputShape(PredictorHandle predictor, uint32_t index, uint32_t** sizes,
                         uint32_t* rank) {
  return guard(NEEDS(predictor, sizes, rank), [&] {
    in_turn(predictor, [&](const Predictor& model) {
      const Shape shape = model.output_type(index).shape;
      *sizes = behind<PredictorBox>(predictor).shapes[index].keep(shape);
      *rank = narrowed<uint32_t>(shape.size());
    });
  });
}

int MXPredGetOutputType(PredictorHandle predictor, uint32_t index, int* dtype) {
  return guard(NEEDS(predictor, dtype), [&] {
    in_turn(predictor, [&](const Predictor& model) {
      *dtype = static_cast<int>(model.output_type(index).dtype);
    });
  });
}

int MXPredGetOutput(PredictorHandle predictor, uint32_t index, float* elements, uint32_t count) {
  return guard(NEEDS(predictor, elements), [&] {
    in_turn(predictor, [&](const Predictor& model) {
      const NDArray output = sparse::converted(model.output(index), StorageType::kDense);
      require_size(output, count, "the output");
      output.copy_to_host(elements);
    });
  });
}

int MXPredSetMonitorCallback(PredictorHandle predictor, PredMonitorCallback show, void* user,
                             bool inputs_too) {
  return guard(NEEDS(predictor), [&] {
    in_turn(predictor,
            [&](Predictor& model) { model.set_monitor(monitor_for(show, user, inputs_too)); });
  });
}

int MXNDListCreate(const char* contents, int bytes, NDListHandle* list, uint32_t* length) {
  return guard(NEEDS(contents, list, length), [&] {
    const auto [arrays, names] = read_arrays(contents, bytes);
    const Unrecorded unrecorded;
    FloatList all(arrays.size());
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (!names.empty()) all[i].name = names[i];
      if (!arrays[i]) continue;
      for (const int64_t size : arrays[i].shape()) all[i].sizes.push_back(narrowed<uint32_t>(size));
      all[i].elements.resize(arrays[i].type().size());
      with_dtype(sparse::converted(arrays[i], StorageType::kDense), DType::kFloat32)
          .copy_to_host(all[i].elements.data());
    }
    *length = narrowed<uint32_t>(all.size());
    *list = new FloatList(std::move(all));
  });
}

int MXNDListGet(NDListHandle list, uint32_t index, const char** name, const float** elements,
                const uint32_t** sizes, uint32_t* rank) {
  return guard(NEEDS(list, name, elements, sizes, rank), [&] {
    const auto& all = behind<FloatList>(list);
    if (index >= all.size())
      fail_as(ErrorKind::kIndex, "there is no array ", index, " in a list of ", all.size());
    *name = all[index].name.c_str();
    *elements = all[index].elements.data();
    *sizes = all[index].sizes.data();
    *rank = narrowed<uint32_t>(all[index].sizes.size());
  });
}

int MXNDListFree(NDListHandle list) { return release<FloatList>(list); }
