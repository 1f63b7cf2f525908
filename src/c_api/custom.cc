// Operators and gradients whose work is done by callbacks.

#include "runtime/procedures/custom.h"

#include <algorithm>

#include "c_api/handles.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

using ArrayList = std::vector<NDArray>;

/// Owns a caller's list, and ends it with the callback at `deleter`.
class Callbacks {
 public:
  Callbacks(const MXCallbackList& list, int deleter) : list_(list), deleter_(deleter) {}
  ~Callbacks() {
    if (has(deleter_)) function<CustomOpDelFunc>(deleter_)(list_.contexts[deleter_]);
  }
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;

  bool has(int which) const {
    return which < list_.num_callbacks && list_.callbacks != nullptr && list_.contexts != nullptr &&
           list_.callbacks[which] != nullptr;
  }

  template <class Function, class... Arguments>
  void call(int which, std::string_view job, Arguments... arguments) const {
    require(has(which), "there is no callback for ", job);
    require(function<Function>(which)(arguments..., list_.contexts[which]) != 0,
            "the callback for ", job, " failed");
  }

 private:
  template <class Function>
  Function function(int which) const {
    return reinterpret_cast<Function>(reinterpret_cast<void (*)()>(list_.callbacks[which]));
  }

  MXCallbackList list_;
  int deleter_;
};

enum Tag : uint8_t { kInput, kOutput, kInputGradient, kOutputGradient, kState };

/// Handles for a callback, which frees them.
struct Tagged {
  Tagged(std::initializer_list<std::pair<Tag, const ArrayList&>> groups) {
    for (const auto& [tag, arrays] : groups) {
      for (const NDArray& array : arrays) {
        handles.push_back(new_handle(array.detached()));
        tags.push_back(tag);
      }
    }
  }
  std::vector<void*> handles;
  std::vector<int> tags;
};

ArrayList zeros_for(const ArrayList& models) {
  ArrayList all;
  for (const NDArray& model : models) all.push_back(lazy_zeros(model.type(), model.context()));
  return all;
}

class CallbackBehaviour final : public CustomBehaviour {
 public:
  explicit CallbackBehaviour(const MXCallbackList& list)
      : property_(std::make_shared<Callbacks>(list, kCustomOpPropDelete)) {
    arguments = names(kCustomOpPropListArguments);
    outputs = names(kCustomOpPropListOutputs);
    auxiliary = names(kCustomOpPropListAuxiliaryStates);
  }

  void complete_shapes(ops::PartialShapes& shapes) const override {
    if (!arguments.empty() && !ops::is_complete(shapes.inputs[0])) return;
    const ir::Mode mode = current_mode();
    const std::vector<ops::PartialShape*> all = in_callback_order(shapes.inputs, shapes.outputs);
    std::vector<Lent<int>> kept(all.size());
    std::vector<int> ranks;
    std::vector<int*> sizes;
    for (const ops::PartialShape* shape : all) {
      const Shape written = to_written(*shape, mode).value_or(Shape());
      sizes.push_back(kept[ranks.size()].keep(written));
      ranks.push_back(narrowed<int>(written.size()));
    }
    property_->call<CustomOpInferShapeFunc>(kCustomOpPropInferShape, "inferring shapes",
                                            narrowed<int>(all.size()), ranks.data(), sizes.data());
    for (size_t i = 0; i < all.size(); ++i) {
      const auto found = items(sizes[i], ranks[i], "an inferred shape");
      ops::merge(*all[i], from_written(Shape(found.begin(), found.end()), mode));
    }
  }

  void complete_types(ops::PartialTypes& types) const override {
    const std::vector<PartialType*> all = in_callback_order(types.inputs, types.outputs);
    if (!arguments.empty() && !types.inputs[0]) return;
    const int first = arguments.empty() ? 0 : static_cast<int>(*types.inputs[0]);
    const bool asks = property_->has(kCustomOpPropInferType);
    std::vector<int> flags;
    for (const PartialType* type : all)
      flags.push_back(*type ? static_cast<int>(**type) : (asks ? -1 : first));
    if (asks) {
      property_->call<CustomOpInferTypeFunc>(kCustomOpPropInferType, "inferring dtypes",
                                             narrowed<int>(all.size()), flags.data());
    }
    for (size_t i = 0; i < all.size(); ++i) *all[i] = dtype_from_flag(flags[i]);
  }

  sparse::StorageTypes storage_types(const sparse::StorageTypes& /*inputs*/) const override {
    return {};
  }

  ArrayList run(const ArrayList& inputs, Context context) const override {
    const auto states_begin = inputs.begin() + std::ssize(arguments);
    ArrayList data(inputs.begin(), states_begin);
    ArrayList states(states_begin, inputs.end());
    for (NDArray& array : data) array = sparse::converted(array.detached(), StorageType::kDense);
    ArrayList results = allocate_outputs(inputs, context);
    const std::shared_ptr<const Callbacks> worker = create_worker(data, context);
    const auto work = [worker, property = property_](int which, Tagged arrays, size_t written) {
      const StateScope scope;
      thread_state().recording = false;
      worker->call<CustomOpFBFunc>(which, which == kCustomOpForward ? "forward" : "backward",
                                   narrowed<int>(arrays.handles.size()), arrays.handles.data(),
                                   arrays.tags.data(), std::vector(written, 1).data(),
                                   int{thread_state().training});
    };
    work(kCustomOpForward, {{kInput, data}, {kOutput, results}, {kState, states}}, results.size());
    if (!thread_state().recording) return results;
    const auto differentiate = [work, states, read = snapshots_of(data),
                                written = snapshots_of(results)](const ArrayList& head_gradients) {
      const ArrayList old_data = contents_of(read);
      ArrayList sent = zeros_for(old_data);
      work(kCustomOpBackward,
           {{kOutputGradient, head_gradients},
            {kInput, old_data},
            {kOutput, contents_of(written)},
            {kInputGradient, sent},
            {kState, states}},
           sent.size());
      sent.resize(read.size() + states.size());
      return sent;
    };
    record_rule("Custom", pointers_to(inputs), results, isolated(differentiate));
    return results;
  }

 private:
  std::vector<std::string> names(int which) const {
    char** first = nullptr;
    property_->call<CustomOpListFunc>(which, "listing names", &first);
    std::vector<std::string> all;
    for (; first != nullptr && *first != nullptr; ++first) all.emplace_back(*first);
    return all;
  }

  /// The arguments, the outputs and the auxiliary states.
  template <class Fact>
  std::vector<Fact*> in_callback_order(std::vector<Fact>& inputs,
                                       std::vector<Fact>& results) const {
    std::vector<Fact*> all;
    for (Fact& fact : inputs) all.push_back(&fact);
    for (size_t i = 0; i < results.size(); ++i)
      all.insert(all.begin() + static_cast<int64_t>(arguments.size() + i), &results[i]);
    return all;
  }

  ArrayList allocate_outputs(const ArrayList& inputs, Context context) const {
    ops::PartialShapes shapes{{}, std::vector<ops::PartialShape>(outputs.size())};
    ops::PartialTypes types{{}, std::vector<PartialType>(outputs.size())};
    for (const NDArray& input : inputs) {
      shapes.inputs.emplace_back(input.shape());
      types.inputs.emplace_back(input.dtype());
    }
    complete_shapes(shapes);
    complete_types(types);
    ArrayList results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      require(ops::is_complete(shapes.outputs[i]), "the shape of '", outputs[i], "' is unknown");
      results.push_back(lazy_zeros({*shapes.outputs[i], *types.outputs[i]}, context));
    }
    return results;
  }

  std::shared_ptr<const Callbacks> create_worker(const ArrayList& data, Context context) const {
    std::vector<Lent<unsigned>> kept(data.size());
    std::vector<unsigned*> sizes;
    std::vector<int> ranks;
    std::vector<int> dtypes;
    for (const NDArray& array : data) {
      sizes.push_back(kept[ranks.size()].keep(array.shape()));
      ranks.push_back(narrowed<int>(array.shape().size()));
      dtypes.push_back(static_cast<int>(array.dtype()));
    }
    MXCallbackList list{};
    property_->call<CustomOpCreateFunc>(kCustomOpPropCreateOperator, "creating the operator",
                                        to_text(context).c_str(), narrowed<int>(data.size()),
                                        sizes.data(), ranks.data(), dtypes.data(), &list);
    return std::make_shared<Callbacks>(list, kCustomOpDelete);
  }

  std::shared_ptr<const Callbacks> property_;
};

}  // namespace

int MXCustomOpRegister(const char* op_type, CustomOpPropCreator create) {
  return guard(NEEDS(op_type, create), [&] {
    register_custom(op_type, [create, name = std::string(op_type)](const SymbolAttributes& all) {
      std::vector<const char*> keys;
      std::vector<const char*> values;
      for (const auto& [key, value] : all) {
        if (key == "op_type") continue;
        keys.push_back(key.c_str());
        values.push_back(value.c_str());
      }
      MXCallbackList list{};
      require(create(name.c_str(), narrowed<int>(keys.size()), keys.data(), values.data(), &list),
              "the creator of '", name, "' failed");
      return std::make_shared<CallbackBehaviour>(list);
    });
  });
}

int MXCustomFunctionRecord(int input_count, NDArrayHandle* inputs, int output_count,
                           NDArrayHandle* outputs, MXCallbackList* rule) {
  return guard(NEEDS(rule), [&] {
    const ArrayList from = arrays_of(inputs, input_count, "inputs");
    ArrayList results = arrays_of(outputs, output_count, "outputs");
    for (NDArray& result : results) result = result.detached();
    std::vector<std::pair<TensorType, Context>> kinds;
    for (const NDArray& input : from) kinds.emplace_back(input.type(), input.context());
    const auto callbacks = std::make_shared<Callbacks>(*rule, kCustomFunctionDelete);
    record_rule("a custom function", pointers_to(from), results,
                isolated([=](const ArrayList& head_gradients) {
                  ArrayList sent;
                  for (const auto& [type, context] : kinds)
                    sent.push_back(lazy_zeros(type, context));
                  Tagged arrays{{kOutputGradient, head_gradients}, {kInputGradient, sent}};
                  callbacks->call<CustomFunctionBwdFunc>(
                      kCustomFunctionBackward, "backward", output_count, input_count,
                      arrays.handles.data(), std::vector(sent.size(), 1).data(),
                      int{thread_state().training});
                  return sent;
                }));
    for (int i = 0; i < output_count; ++i) array_of(outputs[i]).set_entry(results[i].entry());
  });
}
