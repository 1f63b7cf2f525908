#include "symbol/subgraph.h"

#include "runtime/call/compute.h"
#include "runtime/call/state.h"

namespace mxrt {

Subgraph::Subgraph(const Symbol& symbol, Ints sources, int64_t input_count, int64_t output_count)
    : graph_(symbol), sources_(std::move(sources)) {
  require(sources_.size() == graph_.index().variables().size(), "a subgraph has ",
          graph_.index().variables().size(), " inputs, but the attributes place ", sources_.size());
  require(std::ssize(symbol.outputs()) == output_count, "a subgraph has ", symbol.outputs().size(),
          " outputs, but needs ", output_count);
  for (const int64_t source : sources_)
    require(source >= 0 && source < input_count, "the attributes name no input ", source);
}

template <class Fact>
std::vector<Fact> Subgraph::chosen(const std::vector<Fact>& inputs) const {
  std::vector<Fact> facts;
  for (const int64_t source : sources_) facts.push_back(inputs[source]);
  return facts;
}

std::vector<NDArray> Subgraph::run(const std::vector<NDArray>& inputs, Context context) const {
  return graph_.run(pointers_to(chosen(inputs)), {.context = context});
}

bool Subgraph::holds(const std::vector<NDArray>& inputs, Context context) const {
  const StateScope scope;
  thread_state().recording = false;
  const NDArray answer = run(inputs, context)[0];
  require(answer.type().size() == 1, "the condition must have one element, but has shape ",
          answer.shape());
  return !nonzero_rows(answer.view(0, {1})).empty();
}

std::vector<ops::PartialShape> Subgraph::infer(std::vector<ops::PartialShape>& inputs) const {
  const SymbolIndex& index = graph_.index();
  const auto shapes = infer_shapes(index, chosen(inputs), current_mode());
  for (size_t i = 0; i < sources_.size(); ++i)
    ops::merge(inputs[sources_[i]], shapes[index.variables()[i].entry]);
  return Inferred(index, shapes).outputs;
}

std::vector<PartialType> Subgraph::infer(std::vector<PartialType>& inputs) const {
  const SymbolIndex& index = graph_.index();
  const auto types = infer_types(index, chosen(inputs));
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (!inputs[sources_[i]]) inputs[sources_[i]] = types[index.variables()[i].entry];
  }
  return Inferred(index, types).outputs;
}

}  // namespace mxrt
