#include "runtime/tape.h"

namespace mxrt {
namespace {
std::atomic<uint64_t> calls_recorded = 0;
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

void record(std::shared_ptr<const Specialization> call, Arrays inputs,
            std::vector<NDArray>& outputs, const compiler::Arguments& arguments) {
  const Derivative& derivative = *call->derivative;
  const auto node = std::make_shared<TapeNode>();
  node->sequence = ++calls_recorded;
  node->scalars.assign(arguments.scalars.begin(), arguments.scalars.end());
  node->random = arguments.random;
  node->context = outputs.at(0).context();
  node->sources.reserve(derivative.wanted.size());
  for (const int input : derivative.wanted) node->sources.push_back(inputs[input]->entry());
  for (const auto* list : {&derivative.saved, &derivative.saved_for_recording}) {
    for (const auto& [is_output, index] : *list) {
      std::vector<NDArray>& kept = is_output ? node->outputs : node->inputs;
      kept.resize(is_output ? outputs.size() : inputs.size());
      // Outputs have no entry yet, which is what keeps a node from owning itself.
      if (!kept[index]) kept[index] = is_output ? outputs[index] : *inputs[index];
    }
  }
  for (size_t i = 0; i < call->output_count; ++i) outputs[i].set_entry({node, static_cast<int>(i)});
  node->call = std::move(call);
}

void record_rule(std::string name, Arrays inputs, std::vector<NDArray>& outputs, TapeRule rule) {
  if (!thread_state().recording || outputs.empty()) return;
  const auto node = std::make_shared<TapeNode>();
  RuledCall call{std::move(name), std::move(rule), {}, {}, {}};
  for (size_t i = 0; i < inputs.size(); ++i) {
    call.inputs.push_back(inputs[i]->type());
    if (!is_on_tape(*inputs[i])) continue;
    call.wanted.push_back(i);
    node->sources.push_back(inputs[i]->entry());
  }
  if (call.wanted.empty()) return;
  for (NDArray& output : outputs) {
    output.set_entry({node, static_cast<int>(call.outputs.size())});
    call.outputs.push_back(output.type());
  }
  node->sequence = ++calls_recorded;
  node->context = outputs[0].context();
  node->ruled = std::make_unique<RuledCall>(std::move(call));
}

void mark_variable(NDArray& variable, const NDArray& gradient, GradientRequest request) {
  require(variable.shape() == gradient.shape(), "a variable of shape ", variable.shape(),
          " cannot have a gradient of shape ", gradient.shape());
  const auto node = std::make_shared<TapeNode>();
  node->gradient = gradient.detached();
  node->request = request;
  node->context = gradient.context();
  variable.set_entry({node, 0});
}

}  // namespace mxrt
