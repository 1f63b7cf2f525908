#include "runtime/call/invoke.h"

#include <algorithm>
#include <array>

#include "base/inline_vector.h"
#include "runtime/array/transfer.h"
#include "runtime/autograd/aliases.h"
#include "runtime/autograd/tape.h"
#include "runtime/call/launch.h"
#include "runtime/call/random.h"
#include "runtime/procedures/procedure.h"
#include "runtime/sparse/array.h"
#include "runtime/sparse/call.h"

namespace mxrt {
namespace {

void find_wanted(Arrays inputs, InlineVector<int>& wanted) {
  if (!thread_state().recording) return;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (is_on_tape(*inputs[i])) wanted.push_back(i);
  }
}

Context context_of(const ir::Function& function, Arrays inputs, const CallOptions& options) {
  if (!options.out.empty()) return options.out[0]->context();
  if (options.context || inputs.empty()) return options.context.value_or(Context());
  const Context context = inputs[0]->context();
  // Shared memory is slow to get. As in 1.9.1, only copies stay in it.
  const bool leaves = context.type == DeviceType::kCpuShared && function.name() != "_copy" &&
                      function.name() != "_np_copy" && function.name() != "Cast";
  return leaves ? Context{DeviceType::kCpu, context.id} : context;
}

void require_one_device(const ir::Function& function, Arrays inputs, std::span<NDArray* const> out,
                        Context context, const compiler::Backend& backend) {
  const auto check = [&](const NDArray* array) {
    if (&array->backend() == &backend) return;
    fail(function.name(), ": its arrays must be on one device, but are on ", context, " and ",
         array->context(), ". Move them with as_in_context.");
  };
  std::for_each(inputs.begin(), inputs.end(), check);
  std::for_each(out.begin(), out.end(), check);
}

/// For each output, the first input with the same memory, or -1.
void find_replaced(Arrays inputs, std::span<NDArray* const> out, InlineVector<int>& replaces) {
  if (out.empty()) return;
  // An optimizer's step may have thousands of each.
  using Place = std::pair<const Storage*, int>;
  InlineVector<Place> places;
  for (int i = 0; i < std::ssize(inputs); ++i) places.emplace_back(&inputs[i]->storage(), i);
  std::ranges::sort(places);
  for (const NDArray* output : out) {
    const auto same = std::ranges::equal_range(places, &output->storage(), {}, &Place::first);
    const auto found = std::ranges::find_if(
        same, [&](const Place& place) { return inputs[place.second]->same_memory(*output); });
    replaces.push_back(found == same.end() ? -1 : found->second);
  }
}

std::vector<NDArray> make_outputs(const Program& program, std::span<NDArray* const> out,
                                  Context context) {
  std::vector<NDArray> outputs;
  outputs.reserve(program.outputs.size());
  for (const TensorType& type : program.outputs) {
    if (outputs.size() >= out.size()) {
      outputs.push_back(blaming([&] { return NDArray(type, context); }, program.names.graph));
      continue;
    }
    const NDArray& given = *out[outputs.size()];
    require(given.type() == type, program.names.graph, ": out has shape ", given.shape(),
            " and dtype ", given.dtype(), ", but the result has shape ", type.shape, " and dtype ",
            type.dtype);
    outputs.push_back(given);
  }
  return outputs;
}

void refuse_overwriting_the_tape(const ir::Function& function, const NDArray& output) {
  if (!thread_state().recording || !is_on_tape(output)) return;
  fail(function.name(),
       ": an array that is part of the recorded graph cannot be written in place "
       "(+=, x[...] = y, out=) while recording. Assign the result to a new array instead.");
}

ops::Instance instance(std::string_view name) {
  return {ops::find_operator(name), {}, 0, ops::Scalars::kArguments};
}

NDArray filled_by(std::string_view name, NDArray array) {
  invoke(instance(name), std::array{&std::as_const(array)}, {.out = std::array{&array}});
  return array;
}

const ops::Instance& copy_operator() {
  static const auto* const kCopy = new ops::Instance(instance("_copy"));
  return *kCopy;
}

const ops::Instance& add_operator() {
  static const auto* const kAdd = new ops::Instance(instance("elemwise_add"));
  return *kAdd;
}

}  // namespace

std::vector<NDArray> invoke(const ir::Function& function, Arrays inputs,
                            const CallOptions& options) {
  if (std::ranges::any_of(inputs, may_be_behind))
    return invoke(function, pointers_to(with_recorded_writes(inputs)), options);
  if (function.dispatch() == ir::Dispatch::kProcedure) {
    const auto& op = static_cast<const ops::Instance&>(function);
    return deliver(function, run_procedure(op, inputs, context_of(function, inputs, options)),
                   options.out);
  }
  const auto is_sparse = [](const NDArray* array) { return array->is_sparse(); };
  if (function.dispatch() == ir::Dispatch::kPlan &&
      std::none_of(inputs.begin(), inputs.end(), is_sparse) &&
      std::none_of(options.out.begin(), options.out.end(), is_sparse))
    return invoke_plan(function, inputs, options);
  const Context context = context_of(function, inputs, options);
  require_one_device(function, inputs, options.out, context, backend_for(context));
  return sparse::call(function, inputs, options);
}

std::vector<NDArray> invoke(std::string_view name, const std::vector<NDArray>& inputs,
                            const ops::Attributes& attributes) {
  return invoke(ops::Instance(ops::find_operator(name), attributes, std::ssize(inputs),
                              ops::Scalars::kArguments),
                pointers_to(inputs));
}

std::vector<NDArray> deliver(const ir::Function& function, std::vector<NDArray> results,
                             std::span<NDArray* const> out) {
  require(out.empty() || results.size() == out.size(), function.name(), ": it has ", results.size(),
          " outputs, but out holds ", out.size(), " arrays");
  for (size_t i = 0; i < out.size(); ++i) {
    refuse_overwriting_the_tape(function, *out[i]);
    if (!out[i]->same_memory(results[i]))
      function.blamed([&] { sparse::assign(*out[i], results[i]); });
    if (thread_state().recording && is_on_tape(results[i])) {
      out[i]->set_entry(results[i].entry());
      note_recorded_write(*out[i]);
    }
    results[i] = *out[i];
  }
  return results;
}

std::vector<NDArray> invoke_plan(const ir::Function& function, Arrays inputs,
                                 const CallOptions& options) {
  InlineVector<int> wanted;
  InlineVector<int> replaces;
  find_wanted(inputs, wanted);
  for (const NDArray* output : options.out) refuse_overwriting_the_tape(function, *output);
  find_replaced(inputs, options.out, replaces);
  if (!wanted.empty() && !options.out.empty()) {
    // The tape may need the results as they are, whatever becomes of `out`.
    CallOptions into_new_arrays = options;
    into_new_arrays.out = {};
    return deliver(function, invoke_plan(function, inputs, into_new_arrays), options.out);
  }

  const Context context = context_of(function, inputs, options);
  compiler::Backend& backend = backend_for(context);
  require_one_device(function, inputs, options.out, context, backend);
  compiler::Request request = request_on(backend, wanted, replaces);
  ir::Ids channels_last;
  if (options.out.empty()) {
    request.channels_last = channels_last = find_channels_last(inputs);
    request.frees_layouts = true;
  }
  auto specialization = specialize(function, inputs, request,
                                   options.cache != nullptr ? *options.cache : PlanCache::eager());

  if (!wanted.empty()) await_overlapped_backward();
  std::vector<NDArray> outputs = make_outputs(specialization->forward, options.out, context);
  InlineVector<const NDArray*> output_pointers;
  for (const NDArray& output : outputs) output_pointers.push_back(&output);
  compiler::Arguments arguments{function.arguments(),
                                options.random.value_or(compiler::RandomKey())};
  if (specialization->random_streams > 0)
    arguments.random = take_random_streams(context, specialization->random_streams);
  // Before the launch, which may update an input.
  const auto node =
      wanted.empty() ? nullptr : record_inputs(*specialization->derivative, inputs, arguments);
  launch({specialization, &specialization->forward}, inputs, output_pointers, arguments);

  if (options.updated != nullptr) *options.updated = specialization->forward.updates;
  const size_t output_count = specialization->output_count;
  if (node) record_outputs(node, std::move(specialization), outputs);
  outputs.resize(output_count);
  return outputs;
}

void take_type_from(const NDArray& out, const ops::Definition& definition,
                    ops::Attributes& attributes) {
  erase_if(attributes,
           [](const auto& entry) { return std::holds_alternative<std::monostate>(entry.second); });
  for (const ops::AttributeInfo& info : definition.attributes) {
    const auto is_given = [&](const auto& entry) { return entry.first == info.name; };
    if (std::any_of(attributes.begin(), attributes.end(), is_given)) continue;
    if (info.name == "shape") attributes.emplace_back(info.name, to_text(out.shape()));
    if (info.name == "dtype") attributes.emplace_back(info.name, to_text(out.dtype()));
  }
}

NDArray invoke_without_plan(const ir::Function& function, Arrays inputs, Context context,
                            const std::function<NDArray(const Shape&)>& make) {
  InlineVector<int> wanted;
  find_wanted(inputs, wanted);
  compiler::Request request = request_on(backend_for(context), wanted);
  request.skip_forward = true;
  const auto specialization = specialize(function, inputs, request, PlanCache::eager());
  std::vector<NDArray> outputs{make(specialization->forward.outputs.at(0).shape)};
  if (!wanted.empty()) {
    const auto node =
        record_inputs(*specialization->derivative, inputs, {function.arguments(), {}});
    record_outputs(node, specialization, outputs);
  }
  return std::move(outputs[0]);
}

NDArray invoke_as_view(const ir::Function& function, const NDArray& input, int64_t offset) {
  NDArray view = invoke_without_plan(function, std::array{&input}, input.context(),
                                     [&](const Shape& shape) { return input.view(offset, shape); });
  // A view is as far behind as its base. A variable is never behind: it is as it is, or refused.
  if (is_on_tape(input) && input.entry().node->is_variable()) {
    with_recorded_writes(input);
  } else {
    view.set_last_write_seen(input.last_write_seen());
  }
  return view;
}

NDArray zeros(const TensorType& type, Context context) {
  return filled_by("zeros_like", {type, context});
}
NDArray ones(const TensorType& type, Context context) {
  return filled_by("ones_like", {type, context});
}

NDArray zeros_like(const NDArray& model) {
  return invoke(instance("zeros_like"), std::array{&model})[0];
}

NDArray copy_of(const NDArray& source) { return invoke(copy_operator(), std::array{&source})[0]; }

NDArray with_dtype(const NDArray& array, DType dtype) {
  return array.dtype() == dtype ? array : invoke("Cast", {array}, {{"dtype", to_text(dtype)}})[0];
}

NDArray copy_to(const NDArray& source, Context context) {
  if (source.is_sparse()) {
    const auto [values, pattern] = sparse::stored_parts(source);
    std::vector copies{
        sparse::make(source.storage_type(), source.shape(), {copy_to(values, context), pattern})};
    record_rule("copyto", std::array{&source}, copies,
                [](auto head_gradients) { return head_gradients; });
    return copies[0];
  }
  if (&backend_for(context) == &source.backend())
    return invoke(copy_operator(), std::array{&source}, {.context = context})[0];
  const NDArray current = with_recorded_writes(source);
  return invoke_without_plan(copy_operator(), std::array{&current}, context,
                             [&](const Shape& shape) {
                               NDArray target({shape, source.dtype()}, context);
                               transfer(target, source);
                               return target;
                             });
}

void copy_into(NDArray& target, const NDArray& source) {
  if (&target.backend() != &source.backend()) {
    const bool recorded = thread_state().recording &&
                          (is_on_tape(with_recorded_writes(source)) || is_on_tape(target));
    if (recorded || target.type() != source.type() || target.is_sparse() || source.is_sparse()) {
      copy_into(target, copy_to(source, target.context()));
    } else {
      transfer(target, source);
    }
    return;
  }
  invoke(copy_operator(), std::array{&source}, {.out = std::array{&target}});
}

NDArray sum_of(const NDArray& a, const NDArray& b) {
  return invoke(add_operator(), std::array{&a, &b})[0];
}

void add_into(NDArray& target, const NDArray& more) {
  invoke(add_operator(), std::array{&std::as_const(target), &more}, {.out = std::array{&target}});
}

}  // namespace mxrt
