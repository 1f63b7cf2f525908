// Listing operators, and calling them on arrays.

#include <array>

#include "c_api/description.h"
#include "c_api/handles.h"
#include "nnvm/c_api.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

/// It lasts as long as the process, since callers keep what it lends.
struct Catalogue {
  Catalogue() {
    for (const ops::Definition* definition : ops::all_operators()) {
      handles.push_back(const_cast<ops::Definition*>(definition));
      descriptions.try_emplace(definition, *definition);
      names.push_back(definition->name.c_str());
      for (const std::string& alias : definition->aliases) names.push_back(alias.c_str());
    }
  }

  std::vector<AtomicSymbolCreator> handles;
  std::vector<const char*> names;
  std::map<const void*, Description> descriptions;
};

Catalogue& catalogue() {
  static auto* const kInstance = new Catalogue;
  return *kInstance;
}

const int* call(const ops::Definition& definition, std::span<NDArrayHandle> handles,
                const Settings& given, const Outputs& outputs) {
  std::vector<const NDArray*> inputs;
  for (void* handle : handles)
    inputs.push_back(blaming([&] { return &array_of(handle); }, definition.name));
  CallOptions options{.out = outputs.targets()};
  ops::Attributes attributes;
  for (const auto& [key, value] : given) {
    if (key != "ctx" || !inputs.empty()) {
      attributes.emplace_back(key, value);
    } else if (!value.empty()) {
      options.context = context_named(value);
    }
  }
  if (inputs.empty() && !options.out.empty())
    take_type_from(*options.out[0], definition, attributes);
  const ops::Instance function(definition, attributes, std::ssize(inputs),
                               ops::Scalars::kArguments);
  // Only a copy may cross devices.
  if (definition.name == "_copy" && inputs.size() == 1 && options.out.size() == 1) {
    copy_into(*options.out[0], with_dtype(*inputs[0], options.out[0]->dtype()));
    return outputs.deliver(function, {*options.out[0]});
  }
  return outputs.deliver(function, invoke(function, inputs, options));
}

}  // namespace

int MXListAllOpNames(uint32_t* count, const char*** names) {
  return guard(NEEDS(count, names), [&] {
    *count = narrowed<uint32_t>(catalogue().names.size());
    *names = catalogue().names.data();
  });
}

int MXSymbolListAtomicSymbolCreators(uint32_t* count, AtomicSymbolCreator** ops) {
  return guard(NEEDS(count, ops), [&] {
    *count = narrowed<uint32_t>(catalogue().handles.size());
    *ops = catalogue().handles.data();
  });
}

int NNGetOpHandle(const char* name, OpHandle* op) {
  return guard(NEEDS(name, op),
               [&] { *op = const_cast<ops::Definition*>(&ops::find_operator(name)); });
}

int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator op, const char** name) {
  return guard(NEEDS(op, name), [&] { *name = behind<ops::Definition>(op).name.c_str(); });
}

int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator op, const char** name, const char** doc,
                                uint32_t* count, const char*** names, const char*** types,
                                const char*** docs, const char** count_key,
                                const char** result_type) {
  return guard(NEEDS(op, name, doc, count, names, types, docs, count_key), [&] {
    const auto& definition = behind<ops::Definition>(op);
    catalogue().descriptions.at(op).lend(count, names, types, docs);
    *name = definition.name.c_str();
    *doc = definition.doc.c_str();
    *count_key = definition.input_count_attribute.c_str();
    if (result_type != nullptr) *result_type = nullptr;
  });
}

int MXImperativeInvoke(AtomicSymbolCreator op, int input_count, NDArrayHandle* inputs,
                       int* output_count, NDArrayHandle** outputs, int count, const char** keys,
                       const char** values) {
  return guard(NEEDS(op, output_count, outputs), [&] {
    call(behind<ops::Definition>(op), present_items(inputs, input_count, "inputs"),
         settings(count, keys, values), {output_count, outputs});
  });
}

int MXImperativeInvokeEx(AtomicSymbolCreator op, int input_count, NDArrayHandle* inputs,
                         int* output_count, NDArrayHandle** outputs, int count, const char** keys,
                         const char** values, const int** storage) {
  return guard(NEEDS(op, output_count, outputs, storage), [&] {
    *storage = call(behind<ops::Definition>(op), present_items(inputs, input_count, "inputs"),
                    settings(count, keys, values), {output_count, outputs});
  });
}
