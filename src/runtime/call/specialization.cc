#include "runtime/call/specialization.h"

#include <algorithm>

#include "base/inline_vector.h"
#include "compiler/gradient/saved_values.h"
#include "compiler/passes.h"
#include "ir/gradient.h"
#include "ops/optimizer/update.h"

namespace mxrt {

using compiler::Interface;
using ir::Graph;
using ir::Ids;
using ir::Value;
using ir::Values;

namespace {

Values copy_into(Graph& target, const Graph& source, const Values& inputs) {
  std::unordered_map<int, Value> bound;
  for (int id = 0; id < source.input_count(); ++id) bound[id] = inputs.at(id);
  return ir::replay(source, source.outputs(), std::move(bound), target);
}

std::atomic<int64_t> specializations = 0;

Ids id_range(int begin, int end) {
  const Ints range = axis_range(begin, end);
  return {range.begin(), range.end()};
}

}  // namespace

Values GraphFunction::build(ir::Call& call) const {
  return copy_into(call.graph(), *graph_, call.inputs());
}

class Specializer {
 public:
  Specializer(const ir::Function& function, Arrays inputs, const Request& request,
              const PlanCache& cache)
      : request_(request),
        input_count_(static_cast<int>(inputs.size())),
        recomputes_(function.recomputes()) {
    Values values;
    for (const NDArray* input : inputs) values.push_back(graph_.add_input(input->type()));
    ir::Call call(graph_, values, request.mode);
    for (const Value output : function.build(call)) graph_.add_output(output);
    output_count_ = static_cast<int>(graph_.outputs().size());
    require(request.replaces.empty() || std::ssize(request.replaces) == output_count_,
            function.name(), ": it has ", output_count_, " outputs, but out holds ",
            request.replaces.size(), " arrays");

    result_->output_count = output_count_;
    result_->random_streams = graph_.random_streams();
    Program& forward = result_->forward;
    forward.name = function.name();
    const auto* op = dynamic_cast<const ops::Instance*>(&function);
    forward.is_step = op != nullptr && dynamic_cast<ops::Update*>(&op->implementation()) != nullptr;
    forward.replaces.assign(request.replaces.begin(), request.replaces.end());
    for (const auto& [input, value] : call.updates()) {
      forward.updates.push_back(static_cast<int>(input));
      graph_.add_output(value);
    }
    if (request.optimization == compiler::Optimization::kFull) {
      for (const auto pass : {compiler::find_attention, compiler::pool_first}) {
        if (std::optional<Graph> better = pass(graph_)) graph_ = std::move(*better);
      }
    }
    if (!request.wanted.empty()) {
      result_->derivative = std::make_unique<Derivative>();
      result_->derivative->input_count = input_count_;
      result_->derivative->wanted.assign(request.wanted.begin(), request.wanted.end());
      result_->derivative->recipe = recipe_of(function);
    }
    for (int input = 0; input < input_count_; ++input) {
      interface_.inputs.push_back(
          {.strides = {},
           .parameter = request.wanted.empty() && !is_updated(input) ? cache.parameter(input) : 0});
    }
  }

  std::shared_ptr<const Specialization> run() {
    if (request_.wanted.empty()) {
      compile_forward(graph_);
    } else {
      differentiate();
      prepare_recordable(*result_->derivative);
      // Merging backward nodes too would keep values that gradient rules chose to compute again.
      graph_ = compiler::simplify(graph_, backward_begin_);
      split(*result_->derivative);
    }
    return std::move(result_);
  }

  /// A rough figure for what the plans and graphs of the result take.
  int64_t description_bytes() const {
    constexpr int64_t kBytesForEachNode = 1024;
    return kBytesForEachNode * graph_.size();
  }

 private:
  bool is_updated(int input) const {
    const std::vector<int>& updates = result_->forward.updates;
    return std::find(updates.begin(), updates.end(), input) != updates.end();
  }
  bool is_head_gradient(int id) const {
    return id >= input_count_ && id < input_count_ + output_count_;
  }
  Ids head_gradients() const { return id_range(input_count_, input_count_ + output_count_); }
  Ids gradients() const {
    return {graph_.outputs().end() - std::ssize(request_.wanted), graph_.outputs().end()};
  }

  /// The graph's outputs are the function's, then values to keep, then updates.
  void compile_forward(const Graph& graph) {
    Program& forward = result_->forward;
    forward.replaces.resize(graph.outputs().size() - forward.updates.size(), -1);
    for (int i = 0; i < std::ssize(forward.replaces); ++i) {
      forward.outputs.push_back(graph[graph.outputs()[i]].type);
      interface_.outputs.push_back(
          {.any_layout = i >= output_count_, .replaces = forward.replaces[i]});
    }
    for (const int input : forward.updates) interface_.outputs.push_back({.replaces = input});
    const std::vector<int> uses = ir::count_uses(graph);
    for (int input = 0; input < input_count_; ++input) {
      if (uses[input] == 0) forward.unread.push_back(input);
    }
    if (!request_.skip_forward)
      forward.plan.emplace(graph, interface_, *request_.backend, request_.optimization);
  }

  /// Adds a head gradient for each output to the inputs, and the wanted gradients to the outputs.
  void differentiate() {
    Graph joint;
    for (int id = 0; id < input_count_; ++id) joint.add_input(graph_[id].type);
    for (int i = 0; i < output_count_; ++i) joint.add_input(graph_[graph_.outputs()[i]].type);
    Values results = copy_into(joint, graph_, joint.values(id_range(0, input_count_)));
    for (const Value result : results) joint.add_output(result);
    results.resize(output_count_);
    backward_begin_ = joint.size();
    const Values sources = joint.values({request_.wanted.begin(), request_.wanted.end()});
    for (const Value gradient : ir::gradients(results, joint.values(head_gradients()), sources))
      joint.add_output(gradient);
    graph_ = std::move(joint);
  }

  void prepare_recordable(Derivative& derivative) const {
    std::unordered_map<int, Saved> at_hand;
    for (int id = 0; id < input_count_; ++id) at_hand.emplace(id, Saved{false, id});
    for (int i = 0; i < output_count_; ++i) {
      int id = graph_.outputs()[i];
      while (ir::is_view(graph_[id].primitive)) id = graph_[id].operands[0];
      if (!compiler::is_extreme(graph_[id])) at_hand.emplace(graph_.outputs()[i], Saved{true, i});
    }
    Ids leaves = ir::ancestors(graph_, gradients(), [&](int id) { return at_hand.contains(id); });
    for (const int id : head_gradients())
      derivative.reads_head_gradient.push_back(std::ranges::find(leaves, id) != leaves.end());
    std::erase_if(leaves, [&](int id) { return !at_hand.contains(id); });
    for (const int id : leaves) derivative.saved_for_recording.push_back(at_hand.at(id));
    for (const int id : head_gradients()) leaves.push_back(id);
    derivative.recordable = std::make_shared<Graph>(ir::extract(graph_, leaves, gradients()));
  }

  void split(Derivative& derivative) {
    Ids roots;
    for (const int id : gradients()) {
      derivative.passed_through.push_back(is_head_gradient(id) ? id - input_count_ : -1);
      if (!is_head_gradient(id)) roots.push_back(id);
    }
    Ids outputs(graph_.outputs().begin(), graph_.outputs().begin() + output_count_);
    std::unordered_map<int, int> output_holding;
    for (int i = 0; i < output_count_; ++i) {
      int id = outputs[i];
      while (ir::is<ir::Reshape>(graph_[id].primitive)) id = graph_[id].operands[0];
      output_holding.emplace(id, i);
    }
    const compiler::JointGraph joint{graph_, backward_begin_, std::move(roots)};
    Ids leaves = compiler::find_saved_values(joint, recomputes_);
    std::erase_if(leaves, [&](int id) { return is_head_gradient(id); });
    for (const int id : leaves) {
      if (id < input_count_ && !is_updated(id)) {
        derivative.saved.push_back({false, id});
        continue;
      }
      const auto [holder, is_new] = output_holding.emplace(id, static_cast<int>(outputs.size()));
      if (is_new) outputs.push_back(id);
      derivative.saved.push_back({true, holder->second});
    }
    outputs.insert(outputs.end(), graph_.outputs().begin() + output_count_,
                   graph_.outputs().end() - std::ssize(request_.wanted));
    compile_forward(ir::extract(graph_, id_range(0, input_count_), outputs));

    Interface interface;
    for (const auto& [is_output, index] : derivative.saved) {
      const bool own_layout = is_output && index >= output_count_;
      interface.inputs.push_back(
          {own_layout ? result_->forward.plan.value().output_strides(index) : Ints()});
    }
    for (const int id : head_gradients()) leaves.push_back(id);
    derivative.compile_ = [graph = compiler::widen_sums(compiler::extract_backward(joint, leaves)),
                           interface, backend = request_.backend,
                           optimization = request_.optimization,
                           name = "the gradient of " + result_->forward.name] {
      Program program{name, compiler::Plan(graph, interface, *backend, optimization), {}, {}, {}};
      for (const int id : graph.outputs()) program.outputs.push_back(graph[id].type);
      program.replaces.resize(program.outputs.size(), -1);
      return program;
    };
  }

  Request request_;
  int input_count_;
  bool recomputes_;
  int output_count_ = 0;
  int backward_begin_ = 0;
  Graph graph_;
  Interface interface_;
  std::shared_ptr<Specialization> result_ = std::make_shared<Specialization>();
};

std::shared_ptr<const Program> Derivative::program() const {
  std::call_once(compiled_, [&] { program_ = std::make_shared<Program>(compile_()); });
  return program_;
}

std::shared_ptr<const Specialization> specialize(const ir::Function& function, Arrays inputs,
                                                 const Request& request, PlanCache& cache) {
  InlineVector<int64_t, 64> words;
  words.insert(words.end(),
               {reinterpret_cast<intptr_t>(request.backend), request.backend->configuration(),
                reinterpret_cast<intptr_t>(request.mode.mixed),
                static_cast<int64_t>(request.optimization) * 8 + (request.mode.training ? 4 : 0) +
                    (request.mode.numpy_shape ? 2 : 0) + (request.skip_forward ? 1 : 0),
                std::ssize(inputs), std::ssize(request.wanted), std::ssize(request.replaces)});
  words.insert(words.end(), request.wanted.begin(), request.wanted.end());
  words.insert(words.end(), request.replaces.begin(), request.replaces.end());
  for (const NDArray* input : inputs) {
    words.push_back(std::ssize(input->shape()) * 256 + static_cast<int64_t>(input->dtype()));
    words.insert(words.end(), input->shape().begin(), input->shape().end());
  }
  thread_local std::string key;
  key.assign(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t));
  key += function.key();
  if (auto found = cache.find(key)) return found;

  ++specializations;
  std::string own_key = key;
  Specializer specializer(function, inputs, request, cache);
  auto made = specializer.run();
  // What the first plan hoists is most likely shared by all.
  const std::optional<compiler::Plan>& plan = made->forward.plan;
  const int64_t hoisted = plan && cache.size() > 0 ? plan->own_hoisted_bytes() : 0;
  cache.insert(std::move(own_key), made, specializer.description_bytes() + hoisted);
  return made;
}

int64_t specialization_count() { return specializations; }

}  // namespace mxrt
