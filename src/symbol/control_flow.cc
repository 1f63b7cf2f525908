// foreach, while_loop and cond, with the attributes that 1.9.1 saves.

#include <algorithm>

#include "runtime/call/state.h"
#include "runtime/procedures/procedure.h"
#include "symbol/subgraph.h"

namespace mxrt {
namespace {

using ops::kRequired;
using ops::PartialShape;

void unify(PartialShape& a, PartialShape& b) { ops::unify({&a, &b}); }
void unify(PartialType& a, PartialType& b) {
  require(!a || !b || a == b, "one array is needed as both ", a, " and ", b);
  a = b = a ? a : b;
}

/// The shape of so many steps, from that of one.
PartialShape stacked(PartialShape step, int64_t count) {
  if (step) step->insert(step->begin(), count);
  return step;
}

struct ControlFlow : Procedure, HasSubgraphs {
  int64_t num_args = 0;
  int64_t num_outputs = 0;
  std::vector<std::shared_ptr<const Subgraph>> graphs;

  int64_t input_count() const { return num_args - static_cast<int64_t>(subgraph_count()); }

  void declare_ports(ops::Declaration& d) {
    d.attribute("num_args", &num_args, "The number of inputs and subgraphs.", kRequired);
    d.attribute("num_outputs", &num_outputs, "The number of outputs.", kRequired);
    if (input_count() != 0) d.inputs("data", input_count());
    if (num_outputs != 1) d.outputs(num_outputs);
  }
  void add_graph(const Symbol& symbol, const Ints& sources, int64_t output_count) {
    graphs.push_back(std::make_shared<Subgraph>(symbol, sources, input_count(), output_count));
  }
  const Subgraph& graph(size_t index) const {
    require(!graphs.empty(), "it needs its subgraphs, so make it through mx.sym.contrib");
    return *graphs[index];
  }
};

/// Its body's outputs are those of one step, then the next states.
struct Loop : ControlFlow {
  int64_t num_out_data = 0;
  /// The input that each state starts from.
  Ints states;

  void declare_loop(ops::Declaration& d) {
    d.attribute("num_out_data", &num_out_data, "How many outputs are stacked.", kRequired);
    declare_ports(d);
  }
  void set_states(Ints inputs) {
    states = std::move(inputs);
    require(num_out_data >= 0 && num_out_data + std::ssize(states) == num_outputs,
            "num_outputs must be num_out_data and the ", states.size(), " states");
  }
  const Subgraph& body() const { return graph(subgraph_count() - 1); }

  /// Returns the facts of one step's outputs.
  template <class Fact>
  std::vector<Fact> infer_step(std::vector<Fact>& inputs, std::vector<Fact>& outputs) const {
    for (;;) {
      const std::vector<Fact> before = inputs;
      std::vector<Fact> results = body().infer(inputs);
      for (size_t i = 0; i < states.size(); ++i) {
        unify(inputs[states[i]], results[num_out_data + i]);
        unify(inputs[states[i]], outputs[num_out_data + i]);
      }
      if (inputs == before) return results;
    }
  }
  bool complete_types(ops::PartialTypes& types) const override {
    if (subgraph_count() > 1) graph(0).infer(types.inputs);
    std::vector<PartialType> step = infer_step(types.inputs, types.outputs);
    for (int64_t i = 0; i < num_out_data; ++i) unify(types.outputs[i], step[i]);
    return true;
  }

  /// One list for each stacked output.
  using History = std::vector<std::vector<NDArray>>;

  void take_step(std::vector<NDArray>& inputs, History& history, Context context) const {
    const std::vector<NDArray> results = body().run(inputs, context);
    for (int64_t i = 0; i < num_out_data; ++i) history[i].push_back(results[i]);
    for (size_t i = 0; i < states.size(); ++i) inputs[states[i]] = results[num_out_data + i];
  }
  std::vector<NDArray> with_states(std::vector<NDArray> outputs,
                                   const std::vector<NDArray>& inputs) const {
    for (const int64_t state : states) outputs.push_back(copy_of(inputs[state]));
    return outputs;
  }
};

struct Foreach final : Loop {
  Ints in_state_locs, in_data_locs, remain_locs;

  size_t subgraph_count() const override { return 1; }
  void declare(ops::Declaration& d) override {
    d.attribute("in_state_locs", &in_state_locs, "The body's input for each state.", kRequired);
    d.attribute("in_data_locs", &in_data_locs, "The body's input for each sequence.", kRequired);
    d.attribute("remain_locs", &remain_locs, "The body's input for each other one.", kRequired);
    declare_loop(d);
  }
  void set_subgraphs(const std::vector<Symbol>& subgraphs) override {
    Ints places;
    for (const Ints* part : {&in_data_locs, &in_state_locs, &remain_locs})
      places.insert(places.end(), part->begin(), part->end());
    Ints sources;
    for (int64_t place = 0; place < std::ssize(places); ++place)
      sources.push_back(std::find(places.begin(), places.end(), place) - places.begin());
    require(!in_data_locs.empty() && std::ssize(places) == input_count(),
            "in_data_locs, in_state_locs and remain_locs must place all ", input_count(),
            " inputs");
    add_graph(subgraphs[0], sources, num_outputs);
    set_states(axis_range(std::ssize(in_data_locs), input_count() - std::ssize(remain_locs)));
  }

  void complete_shapes(ops::PartialShapes& shapes) const override {
    std::vector<PartialShape> inputs = shapes.inputs;
    PartialShape length = Shape{ops::kUnknown};
    for (size_t i = 0; i < in_data_locs.size(); ++i) {
      if (!inputs[i]) continue;
      require(!inputs[i]->empty(), "data must have an axis to go along");
      ops::merge(length, Shape{inputs[i]->front()});
      inputs[i]->erase(inputs[i]->begin());
      if (inputs[i]->empty() && !current_mode().numpy_shape) inputs[i] = Shape{1};
    }
    const std::vector<PartialShape> step = infer_step(inputs, shapes.outputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i >= in_data_locs.size()) {
        ops::merge(shapes.inputs[i], inputs[i]);
      } else if (!shapes.inputs[i] || shapes.inputs[i]->size() > 1) {
        ops::merge(shapes.inputs[i], stacked(inputs[i], length->front()));
      }
    }
    for (int64_t i = 0; i < num_out_data; ++i)
      ops::merge(shapes.outputs[i], stacked(step[i], length->front()));
  }

  std::vector<NDArray> run(const std::vector<NDArray>& given, Context context) const override {
    body();
    const int64_t length = given[0].shape().empty() ? 0 : given[0].shape()[0];
    // One split, since the gradient of each separate slice would be as large as the whole.
    History sequences;
    for (size_t i = 0; i < in_data_locs.size(); ++i) {
      require(length > 0 && !given[i].shape().empty() && given[i].shape()[0] == length,
              "all data must have one length, and that at least 1, but it has shapes ",
              given[0].shape(), " and ", given[i].shape());
      sequences.push_back(
          invoke("split", {given[i]},
                 {{"num_outputs", length}, {"axis", int64_t{0}}, {"squeeze_axis", true}}));
    }
    std::vector<NDArray> inputs = given;
    History history(num_out_data);
    for (int64_t step = 0; step < length; ++step) {
      for (size_t i = 0; i < sequences.size(); ++i) inputs[i] = sequences[i][step];
      take_step(inputs, history, context);
    }
    std::vector<NDArray> outputs;
    for (const auto& steps : history) outputs.push_back(invoke("stack", steps)[0]);
    return with_states(std::move(outputs), inputs);
  }
};

struct WhileLoop final : Loop {
  int64_t max_iterations = 0;
  Ints cond_input_locs, func_input_locs, func_var_locs;

  size_t subgraph_count() const override { return 2; }
  void declare(ops::Declaration& d) override {
    d.attribute("max_iterations", &max_iterations, "The most steps to take.", kRequired);
    d.attribute("cond_input_locs", &cond_input_locs, "The condition's inputs.", kRequired);
    d.attribute("func_input_locs", &func_input_locs, "The body's inputs.", kRequired);
    d.attribute("func_var_locs", &func_var_locs, "Which of those are the states.", kRequired);
    declare_loop(d);
  }
  void set_subgraphs(const std::vector<Symbol>& subgraphs) override {
    require(max_iterations >= 1, "max_iterations must be positive, not ", max_iterations);
    add_graph(subgraphs[0], cond_input_locs, 1);
    add_graph(subgraphs[1], func_input_locs, num_outputs);
    Ints inputs;
    for (const int64_t place : func_var_locs) {
      require(place >= 0 && place < std::ssize(func_input_locs), "func_var_locs holds ", place,
              ", but the body has ", func_input_locs.size(), " inputs");
      inputs.push_back(func_input_locs[place]);
    }
    set_states(std::move(inputs));
  }

  void complete_shapes(ops::PartialShapes& shapes) const override {
    graph(0).infer(shapes.inputs);
    const std::vector<PartialShape> step = infer_step(shapes.inputs, shapes.outputs);
    for (int64_t i = 0; i < num_out_data; ++i)
      ops::merge(shapes.outputs[i], stacked(step[i], max_iterations));
  }

  /// With no step taken, only inference can tell the outputs' types.
  std::vector<NDArray> blank_outputs(const std::vector<NDArray>& inputs, Context context) const {
    ops::PartialShapes shapes{{}, std::vector<PartialShape>(num_outputs)};
    ops::PartialTypes types{{}, std::vector<PartialType>(num_outputs)};
    for (const NDArray& input : inputs) {
      shapes.inputs.emplace_back(input.shape());
      types.inputs.emplace_back(input.dtype());
    }
    if (num_out_data > 0 && complete_types(types)) complete_shapes(shapes);
    std::vector<NDArray> outputs;
    for (int64_t i = 0; i < num_out_data; ++i) {
      require(ops::is_complete(shapes.outputs[i]), "it took no step, so output ", i,
              " has no shape");
      outputs.push_back(
          zeros({*shapes.outputs[i], types.outputs[i].value_or(DType::kFloat32)}, context));
    }
    return outputs;
  }

  std::vector<NDArray> run(const std::vector<NDArray>& given, Context context) const override {
    std::vector<NDArray> inputs = given;
    History history(num_out_data);
    int64_t steps = 0;
    for (; steps < max_iterations && graph(0).holds(inputs, context); ++steps)
      take_step(inputs, history, context);
    if (steps == 0) return with_states(blank_outputs(inputs, context), inputs);
    std::vector<NDArray> outputs;
    for (const auto& taken : history) {
      outputs.push_back(invoke("stack", taken)[0]);
      if (steps == max_iterations) continue;
      const TensorType rest{*stacked(taken[0].shape(), max_iterations - steps), taken[0].dtype()};
      outputs.back() =
          invoke("concat", {outputs.back(), zeros(rest, context)}, {{"dim", int64_t{0}}})[0];
    }
    return with_states(std::move(outputs), inputs);
  }
};

struct Cond final : ControlFlow {
  Ints cond_input_locs, then_input_locs, else_input_locs;

  size_t subgraph_count() const override { return 3; }
  void declare(ops::Declaration& d) override {
    d.attribute("cond_input_locs", &cond_input_locs, "The condition's inputs.", kRequired);
    d.attribute("then_input_locs", &then_input_locs, "The first branch's inputs.", kRequired);
    d.attribute("else_input_locs", &else_input_locs, "The second branch's inputs.", kRequired);
    declare_ports(d);
  }
  void set_subgraphs(const std::vector<Symbol>& subgraphs) override {
    add_graph(subgraphs[0], cond_input_locs, 1);
    add_graph(subgraphs[1], then_input_locs, num_outputs);
    add_graph(subgraphs[2], else_input_locs, num_outputs);
  }

  template <class Facts>
  void infer(Facts& facts) const {
    graph(0).infer(facts.inputs);
    for (const size_t branch : {1, 2}) {
      auto results = graph(branch).infer(facts.inputs);
      for (size_t i = 0; i < results.size(); ++i) unify(facts.outputs[i], results[i]);
    }
  }
  void complete_shapes(ops::PartialShapes& shapes) const override { infer(shapes); }
  bool complete_types(ops::PartialTypes& types) const override {
    infer(types);
    return true;
  }
  std::vector<NDArray> run(const std::vector<NDArray>& inputs, Context context) const override {
    return graph(graph(0).holds(inputs, context) ? 1 : 2).run(inputs, context);
  }
};

const ops::Family kFamily([] {
  ops::define<Foreach>("_foreach", "Runs a subgraph for each place on the first axis.");
  ops::define<WhileLoop>("_while_loop", "Runs a subgraph for as long as another holds.");
  ops::define<Cond>("_cond", "Runs one of two subgraphs, as a third decides.");
});

}  // namespace
}  // namespace mxrt
