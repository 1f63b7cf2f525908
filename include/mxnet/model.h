#pragma once

#include <algorithm>

#include "mxnet/invoke.h"

namespace mxnet {

/// A checkpoint as a function. It is compiled for each shape that it meets, several threads may
/// call it at once, and under a Recording it can be trained further.
class Model {
 public:
  /// Reads a -symbol.json and its .params.
  Model(const std::filesystem::path& symbol, const std::filesystem::path& params,
        Device device = cpu())
      : symbol_(
            make_handle(MXSymbolFree,
                        [&](void** made) { return MXSymbolCreateFromFile(symbol.c_str(), made); })),
        variables_(names_of(0)),
        device_(device) {
    for (const auto& [key, array] : load(params)) {
      const std::string name =
          key.substr(key.starts_with("arg:") || key.starts_with("aux:") ? 4 : 0);
      if (has_variable(name)) parameters_[name] = device == cpu() ? array : copy_to(array, device);
    }
    for (const std::string& name : variables_) {
      if (!parameters_.contains(name) && !is_label(name)) inputs_.push_back(name);
    }
    graph_ = make_handle(MXFreeCachedOp,
                         [&](void** made) { return MXCreateCachedOp(symbol_.get(), made); });
  }

  /// The variables that a call must give: those that are neither parameters nor labels.
  const std::vector<std::string>& inputs() const { return inputs_; }
  /// The weights and the auxiliary states, by name.
  const NamedArrays& parameters() const { return parameters_; }

  /// The first output of a model with one input.
  Array operator()(const Array& input) const {
    return run(inputs_.empty() ? NamedArrays() : NamedArrays{{inputs_[0], input}})[0];
  }

  /// All outputs. A label that is not given holds zeros.
  Arrays run(NamedArrays given) const {
    for (auto& [name, array] : given) {
      if (!has_variable(name)) throw Error("the model has no input '" + name + "'");
      if (array.device() != device_) array = copy_to(array, device_);
    }
    for (const std::string& name : inputs_) {
      if (!given.contains(name))
        throw Error("'" + name + "' is neither among the inputs given nor among the parameters");
    }
    given.insert(parameters_.begin(), parameters_.end());
    if (given.size() < variables_.size()) add_labels(given);
    std::vector<NDArrayHandle> handles;
    for (const std::string& name : variables_) handles.push_back(given.at(name).handle());
    int count = 0;
    NDArrayHandle* outputs = nullptr;
    check(MXInvokeCachedOp(graph_.get(), static_cast<int>(handles.size()), handles.data(), &count,
                           &outputs));
    return adopt_all(outputs, static_cast<size_t>(count));
  }

 private:
  static bool is_label(const std::string& name) { return name.ends_with("label"); }

  bool has_variable(const std::string& name) const {
    return std::find(variables_.begin(), variables_.end(), name) != variables_.end();
  }

  /// See NNSymbolListInputNames.
  std::vector<std::string> names_of(int which) const {
    nn_uint count = 0;
    const char** names = nullptr;
    check(NNSymbolListInputNames(symbol_.get(), which, &count, &names));
    return {names, names + count};
  }

  void add_labels(NamedArrays& given) const {
    std::vector<const char*> names;
    Shape starts{0};
    Shape sizes;
    for (const auto& [name, array] : given) {
      names.push_back(name.c_str());
      for (const int64_t size : array.shape()) sizes.push_back(size);
      starts.push_back(std::ssize(sizes));
    }
    std::array<size_t, 3> counts{};
    std::array<const int*, 3> ranks{};
    std::array<const int64_t**, 3> found{};
    int complete = 0;
    check(MXSymbolInferShapeEx64(symbol_.get(), static_cast<uint32_t>(names.size()), names.data(),
                                 starts.data(), sizes.data(), &counts[0], &ranks[0], &found[0],
                                 &counts[1], &ranks[1], &found[1], &counts[2], &ranks[2], &found[2],
                                 &complete));
    const std::vector<std::string> arguments = names_of(1);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (given.contains(arguments[i])) continue;
      if (ranks[0][i] <= 0) throw Error("the shape of '" + arguments[i] + "' is unknown. Give it.");
      const Shape shape(found[0][i], found[0][i] + ranks[0][i]);
      given[arguments[i]] = invoke("_zeros", {}, {{"shape", shape}, {"ctx", device_}});
    }
  }

  std::shared_ptr<void> symbol_;
  std::vector<std::string> variables_;
  Device device_;
  NamedArrays parameters_;
  std::vector<std::string> inputs_;
  std::shared_ptr<void> graph_;
};

}  // namespace mxnet
