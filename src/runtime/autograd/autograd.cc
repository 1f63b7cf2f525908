#include "runtime/autograd/autograd.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "runtime/autograd/aliases.h"
#include "runtime/autograd/tape.h"
#include "runtime/call/invoke.h"
#include "runtime/call/launch.h"

namespace mxrt {
namespace {

/// False for a loss that ignores what it receives, and for positions and sizes.
bool needs_head_gradient(const NDArray& head) {
  if (!is_on_tape(head)) return false;
  const auto& [node, output] = head.entry();
  return !node->call || node->call->derivative->reads_head_gradient[output];
}

/// Whether they differ only in axes of size 1.
bool are_alike(Shape a, Shape b) {
  erase(a, 1);
  erase(b, 1);
  return a == b;
}

NDArray head_gradient_for(const NDArray& head, const NDArray& given) {
  if (!given || !needs_head_gradient(head)) return ones(head.type(), head.context());
  return given.shape() == head.shape() ? given : invoke("reshape_like", {given, head})[0];
}

/// One walk of the tape, from the latest call to the earliest.
class BackwardPass {
 public:
  struct Options {
    bool retain_graph;
    bool create_graph;
    bool fills_buffers;
  };

  BackwardPass(const std::vector<NDArray>& heads, const std::vector<NDArray>& head_gradients,
               Options options)
      : options_(options) {
    require(!heads.empty() && (head_gradients.empty() || head_gradients.size() == heads.size()),
            "backward: there are ", heads.size(), " heads but ", head_gradients.size(),
            " head gradients");
    for (const NDArray& head : heads) {
      if (is_on_tape(head)) discover(head.entry());
    }
    require(!visits_.empty(),
            "backward: the array is not in a recorded graph, or depends on no variable. Call "
            "attach_grad() on "
            "the inputs and compute it inside autograd.record(). To go backward twice, pass "
            "retain_graph=True.");
    for (size_t i = 0; i < head_gradients.size(); ++i) {
      if (!head_gradients[i] || !needs_head_gradient(heads[i])) continue;
      require(head_gradients[i].dtype() == heads[i].dtype() &&
                  are_alike(head_gradients[i].shape(), heads[i].shape()),
              "backward: a head has shape ", heads[i].shape(), " and dtype ", heads[i].dtype(),
              ", but its gradient has shape ", head_gradients[i].shape(), " and dtype ",
              head_gradients[i].dtype());
    }
  }

  /// Has the pass keep the total of this entry. Returns whether the heads depend on it.
  bool keep(const TapeEntry& entry) {
    const auto found = visits_.find(entry.node.get());
    if (found != visits_.end()) found->second.kept = true;
    return found != visits_.end();
  }
  const NDArray& total(const TapeEntry& entry) const {
    return visits_.at(entry.node.get()).totals[entry.output];
  }

  /// A head gradient may be a gradient buffer that this very pass is about to overwrite.
  std::vector<NDArray> protect(std::vector<NDArray> head_gradients) const {
    std::unordered_set<const Storage*> buffers;
    for (size_t i = 0; !head_gradients.empty() && i < variables_.size(); ++i)
      buffers.insert(&variables_[i]->gradient.storage());
    for (NDArray& given : head_gradients) {
      if (given)
        given = buffers.contains(&given.storage()) ? copy_of(given.detached()) : given.detached();
    }
    return head_gradients;
  }

  void run(const std::vector<NDArray>& heads, const std::vector<NDArray>& head_gradients) {
    thread_state().recording = options_.create_graph;
    thread_state().numpy_shape = true;  // every shape here is exact
    for (size_t i = 0; i < heads.size(); ++i) {
      if (!is_on_tape(heads[i])) continue;
      accumulate(
          heads[i].entry(),
          head_gradient_for(heads[i], head_gradients.empty() ? NDArray() : head_gradients[i]));
    }
    std::sort(calls_.begin(), calls_.end(),
              [](const auto& a, const auto& b) { return a->sequence > b->sequence; });
    for (const auto& node : calls_) step(node);
    if (!options_.fills_buffers) return;
    for (const auto& node : variables_) deliver(*node);
  }

 private:
  struct Visit {
    std::vector<NDArray> totals;
    int contributions = 0;
    bool kept = false;
  };

  void discover(const TapeEntry& head) {
    std::vector<std::shared_ptr<TapeNode>> pending{head.node};
    while (!pending.empty()) {
      const std::shared_ptr<TapeNode> node = std::move(pending.back());
      pending.pop_back();
      require(node->is_call() || node->is_variable(),
              "backward: part of this graph was freed by an earlier backward pass. Pass "
              "retain_graph=True to that one.");
      Visit& visit = visits_[node.get()];
      if (visit.contributions++ > 0) continue;
      visit.totals.resize(node->output_count());
      (node->is_call() ? calls_ : variables_).push_back(node);
      for (const TapeEntry& source : node->sources) pending.push_back(source.node);
    }
  }

  void accumulate(const TapeEntry& entry, NDArray gradient) {
    const Context home = entry.node->context;
    if (&gradient.backend() != &backend_for(home)) gradient = copy_to(gradient, home);
    NDArray& total = visits_.at(entry.node.get()).totals[entry.output];
    if (total && total.is_sparse())
      std::swap(total, gradient);  // dense plus sparse is the cheap way
    total = total ? sum_of(total, gradient) : gradient;
  }

  /// A variable's only gradient can go straight to its buffer.
  NDArray destination(const TapeEntry& source, const TensorType& type, Context context) const {
    const TapeNode& node = *source.node;
    const bool direct = options_.fills_buffers && node.request == GradientRequest::kWrite &&
                        visits_.at(&node).contributions == 1 && node.context == context &&
                        !node.gradient.is_sparse() && node.gradient.dtype() == type.dtype;
    return direct ? node.gradient : NDArray(type, context);
  }

  static std::vector<NDArray> operands(const std::shared_ptr<TapeNode>& node,
                                       const std::vector<Saved>& saved,
                                       const std::vector<NDArray>& head_gradients) {
    std::vector<NDArray> arrays;
    arrays.reserve(saved.size() + head_gradients.size());
    for (const auto& [is_output, index] : saved) {
      arrays.push_back((is_output ? node->outputs : node->inputs)[index].get());
      if (is_output) arrays.back().set_entry({node, index});
    }
    arrays.insert(arrays.end(), head_gradients.begin(), head_gradients.end());
    return arrays;
  }

  /// The gradient of an image may be channels-last, unless it goes to a variable's buffer.
  static compiler::ChannelsLast layouts(const TapeNode& node, const std::vector<NDArray>& inputs) {
    compiler::ChannelsLast wanted{find_channels_last(pointers_to(inputs)), {}};
    const Derivative& derivative = *node.call->derivative;
    int output = 0;
    for (size_t i = 0; i < derivative.wanted.size(); ++i) {
      if (derivative.passed_through[i] >= 0) continue;
      if (!node.sources[i].node->is_variable()) wanted.outputs.push_back(output);
      ++output;
    }
    return wanted;
  }

  std::vector<NDArray> run_compiled(const std::shared_ptr<TapeNode>& node,
                                    const std::vector<NDArray>& head_gradients) const {
    const Derivative& derivative = *node->call->derivative;
    const std::vector<NDArray> inputs = operands(node, derivative.saved, head_gradients);
    const std::shared_ptr<const Program> program = derivative.program_for(layouts(*node, inputs));
    std::vector<NDArray> results;
    std::vector<NDArray> computed;
    for (size_t i = 0; i < derivative.wanted.size(); ++i) {
      const int head_gradient = derivative.passed_through[i];
      if (head_gradient < 0)
        computed.push_back(
            destination(node->sources[i], program->outputs[computed.size()], node->context));
      results.push_back(head_gradient < 0 ? computed.back() : head_gradients[head_gradient]);
    }
    if (!computed.empty())
      launch(program, pointers_to(inputs), pointers_to(computed), {node->scalars, node->random},
             true);
    return results;
  }

  static std::vector<NDArray> run_recorded(const std::shared_ptr<TapeNode>& node,
                                           const std::vector<NDArray>& head_gradients) {
    const Derivative& derivative = *node->call->derivative;
    const GraphFunction function(derivative.recordable(),
                                 "the gradient of " + node->call->forward.names.graph,
                                 node->scalars);
    return invoke(function,
                  pointers_to(operands(node, derivative.saved_for_recording, head_gradients)),
                  {.context = node->context,
                   .cache = node->call->gradient_plans.get(),
                   .random = node->random});
  }

  static std::vector<NDArray> run_rule(const std::shared_ptr<TapeNode>& node,
                                       const std::vector<NDArray>& head_gradients) {
    const RuledCall& call = *node->ruled;
    std::vector<NDArray> all;
    {
      const Unrecorded unrecorded;
      all = call.rule(head_gradients);
    }
    require(all.size() == call.inputs.size(), "backward: ", call.name, " has ", call.inputs.size(),
            " inputs, but gave ", all.size(), " gradients");
    std::vector<NDArray> results;
    for (const size_t i : call.wanted) {
      const TensorType& type = call.inputs[i];
      results.push_back(all[i] ? all[i].detached() : zeros(type, node->context));
      require(results.back().type() == type, "backward: input ", i, " of ", call.name,
              " has shape ", type.shape, " and dtype ", type.dtype, ", but its gradient has shape ",
              results.back().shape(), " and dtype ", results.back().dtype());
    }
    NDArray anchor = results[0];
    anchor.set_entry({node, 0});
    record_rule(call.name, std::array{&std::as_const(anchor)}, results,
                [name = call.name](const auto& /*head_gradients*/) -> std::vector<NDArray> {
                  fail("backward: ", name, " has no gradient of higher order. ",
                       "Write it with built-in operators, on dense arrays.");
                });
    return results;
  }

  std::vector<NDArray> differentiate(const std::shared_ptr<TapeNode>& node,
                                     std::vector<NDArray> head_gradients) const {
    const auto& types = node->ruled ? node->ruled->outputs : node->call->forward.outputs;
    for (size_t i = 0; i < head_gradients.size(); ++i) {
      if (!head_gradients[i]) head_gradients[i] = zeros(types[i], node->context);
      if (head_gradients[i].is_sparse())
        head_gradients[i] = invoke("cast_storage", {head_gradients[i]}, {{"stype", "default"}})[0];
    }
    if (node->ruled) return run_rule(node, head_gradients);
    return options_.create_graph ? run_recorded(node, head_gradients)
                                 : run_compiled(node, head_gradients);
  }

  void step(const std::shared_ptr<TapeNode>& node) {
    Visit& visit = visits_.at(node.get());
    const std::vector<NDArray> results = differentiate(node, visit.totals);
    for (size_t i = 0; i < results.size(); ++i) accumulate(node->sources[i], results[i]);
    if (!visit.kept) visit.totals.clear();
    if (!options_.retain_graph) node->release();
  }

  void deliver(TapeNode& variable) {
    const NDArray total = with_dtype(visits_.at(&variable).totals[0], variable.gradient.dtype());
    visits_.at(&variable).totals.clear();
    if (variable.request == GradientRequest::kAdd) {
      add_into(variable.gradient, total);
    } else if (!total.same_memory(variable.gradient)) {
      copy_into(variable.gradient, total);
    }
    variable.fresh = true;
  }

  Options options_;
  StateScope scope_;
  std::unordered_map<const TapeNode*, Visit> visits_;
  std::vector<std::shared_ptr<TapeNode>> calls_;
  std::vector<std::shared_ptr<TapeNode>> variables_;
};

/// A head may have been written through a view of it.
std::vector<NDArray> up_to_date(std::vector<NDArray> heads) {
  const StateScope scope;
  thread_state().recording = true;
  for (NDArray& head : heads) head = with_recorded_writes(head);
  return heads;
}

}  // namespace

void backward(const std::vector<NDArray>& heads, const std::vector<NDArray>& head_gradients,
              bool retain_graph) {
  const std::vector<NDArray> current = up_to_date(heads);
  BackwardPass pass(current, head_gradients,
                    {.retain_graph = retain_graph, .create_graph = false, .fills_buffers = true});
  pass.run(current, pass.protect(head_gradients));
}

std::vector<NDArray> gradients(const std::vector<NDArray>& heads,
                               const std::vector<NDArray>& head_gradients,
                               const std::vector<NDArray>& variables, bool retain_graph,
                               bool create_graph) {
  const std::vector<NDArray> current = up_to_date(heads);
  BackwardPass pass(
      current, head_gradients,
      {.retain_graph = retain_graph, .create_graph = create_graph, .fills_buffers = false});
  for (size_t i = 0; i < variables.size(); ++i) {
    require(pass.keep(variables[i].entry()), "grad: the heads do not depend on variable ", i,
            ", or attach_grad() was not called on it before recording");
  }
  pass.run(current, head_gradients);
  std::vector<NDArray> results;
  results.reserve(variables.size());
  for (const NDArray& variable : variables) {
    // Totals may share memory with each other and with the head gradients, so each result is a new
    // array. One that is constant still goes on the tape, so that its own gradient is zero, not an
    // error.
    const NDArray& total = pass.total(variable.entry());
    results.push_back(create_graph && !is_on_tape(total) ? sum_of(total, zeros_like(variable))
                                                         : copy_of(total));
  }
  return results;
}

}  // namespace mxrt
