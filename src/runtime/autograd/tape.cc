#include "runtime/autograd/tape.h"

#include "runtime/autograd/aliases.h"
#include "runtime/call/invoke.h"

namespace mxrt {
namespace {

std::atomic<uint64_t> calls_recorded = 0;

/// The entry stands for the array as it is now, however that was filled.
void attach(NDArray& array, TapeEntry entry) {
  array.set_entry(std::move(entry));
  ignore_recorded_writes(array);
}

/// Calls `body` with the index of each saved input, or else output, perhaps twice.
template <class Body>
void for_each_saved(const Derivative& derivative, bool outputs, const Body& body) {
  for (const auto* list : {&derivative.saved, &derivative.saved_for_recording}) {
    for (const auto& [is_output, index] : *list) {
      if (is_output == outputs) body(index);
    }
  }
}

}  // namespace

GradientRequest request_named(std::string_view name) {
  if (name == "write") return GradientRequest::kWrite;
  if (name == "add") return GradientRequest::kAdd;
  if (name != "null")
    fail_as(ErrorKind::kValue, "grad_req must be 'write', 'add' or 'null', not '", name, "'");
  return GradientRequest::kNone;
}

TapeNode::~TapeNode() {
  inputs.clear();
  ruled.reset();
  while (!sources.empty()) {
    const std::shared_ptr<TapeNode> node = std::move(sources.back().node);
    sources.pop_back();
    if (node.use_count() != 1) continue;
    node->inputs.clear();
    node->ruled.reset();
    std::move(node->sources.begin(), node->sources.end(), std::back_inserter(sources));
    node->sources.clear();
  }
}

size_t TapeNode::output_count() const {
  if (ruled) return ruled->outputs.size();
  return call ? call->output_count : 1;
}

void TapeNode::release() {
  call.reset();
  ruled.reset();
  sources.clear();
  inputs.clear();
  outputs.clear();
}

std::shared_ptr<TapeNode> record_inputs(const Derivative& derivative, Arrays inputs,
                                        const compiler::Arguments& arguments) {
  auto node = std::make_shared<TapeNode>();
  node->sequence = ++calls_recorded;
  node->scalars.assign(arguments.scalars.begin(), arguments.scalars.end());
  node->random = arguments.random;
  node->sources.reserve(derivative.wanted.size());
  for (const int input : derivative.wanted) node->sources.push_back(inputs[input]->entry());
  for_each_saved(derivative, false, [&](int index) {
    node->inputs.resize(inputs.size());
    if (!node->inputs[index]) node->inputs[index] = Snapshot(*inputs[index]);
  });
  return node;
}

void record_outputs(const std::shared_ptr<TapeNode>& node,
                    std::shared_ptr<const Specialization> call, std::vector<NDArray>& outputs) {
  node->call = std::move(call);
  node->context = outputs.at(0).context();
  // Outputs have no entry yet, which is what keeps a node from owning itself.
  for_each_saved(*node->call->derivative, true, [&](int index) {
    node->outputs.resize(outputs.size());
    if (!node->outputs[index]) node->outputs[index] = Snapshot(outputs[index]);
  });
  for (size_t i = 0; i < node->call->output_count; ++i)
    attach(outputs[i], {node, static_cast<int>(i)});
}

void record_rule(std::string name, Arrays inputs, std::vector<NDArray>& outputs, TapeRule rule) {
  if (!thread_state().recording || outputs.empty()) return;
  const auto node = std::make_shared<TapeNode>();
  RuledCall call{std::move(name), std::move(rule), {}, {}, {}};
  for (size_t i = 0; i < inputs.size(); ++i) {
    call.inputs.push_back(inputs[i]->type());
    const NDArray input = with_recorded_writes(*inputs[i]);
    if (!is_on_tape(input)) continue;
    call.wanted.push_back(i);
    node->sources.push_back(input.entry());
  }
  if (call.wanted.empty()) return;
  for (NDArray& output : outputs) {
    attach(output, {node, static_cast<int>(call.outputs.size())});
    call.outputs.push_back(output.type());
  }
  node->sequence = ++calls_recorded;
  node->context = outputs[0].context();
  node->ruled = std::make_unique<RuledCall>(std::move(call));
}

TapeRule isolated(TapeRule rule) {
  return [rule = std::move(rule)](std::vector<NDArray> head_gradients) {
    for (NDArray& head_gradient : head_gradients) head_gradient = copy_of(head_gradient);
    std::vector<NDArray> sent = rule(head_gradients);
    head_gradients.clear();
    for (NDArray& gradient : sent) {
      if (gradient && gradient.has_aliases()) gradient = copy_of(gradient);
    }
    return sent;
  };
}

void mark_variable(NDArray& variable, const NDArray& gradient, GradientRequest request) {
  require(variable.shape() == gradient.shape(), "a variable of shape ", variable.shape(),
          " cannot have a gradient of shape ", gradient.shape());
  const auto node = std::make_shared<TapeNode>();
  node->gradient = gradient.detached();
  node->request = request;
  node->context = gradient.context();
  attach(variable, {node, 0});
}

}  // namespace mxrt
