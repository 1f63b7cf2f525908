#include "symbol/predictor.h"

#include "runtime/call/state.h"

namespace mxrt {

Predictor::Predictor(const Symbol& symbol, const std::map<std::string, NDArray>& parameters,
                     Context context, ShapesByName shapes, TypesByName types)
    : context_(context),
      numpy_shape_(current_mode().numpy_shape),
      shapes_(std::move(shapes)),
      types_(std::move(types)) {
  const Unrecorded unrecorded;
  const SymbolIndex index(symbol);
  const std::vector<bool> is_weight = guess_parameters(index);
  Ints trained_positions;
  for (const auto& variable : index.variables()) {
    const std::string& name = variable.node->name;
    const auto found = parameters.find(name);
    const bool trained = found != parameters.end() && !shapes_.contains(name);
    require(trained || shapes_.contains(name) || !is_weight[arrays_.size()],
            "the parameters lack '", name, "'. Are they those of this symbol?");
    if (trained) trained_positions.push_back(std::ssize(arrays_));
    trained_.push_back(trained);
    arrays_.push_back(trained ? found->second : NDArray());
    if (trained && found->second.context() != context)
      arrays_.back() = copy_to(found->second, context);
  }
  flags_ = {{"param_indices", to_text(trained_positions)}};
  graph_ = std::make_shared<CachedOp>(symbol, flags_);
  allocate();
}

void Predictor::allocate() {
  const SymbolIndex& index = graph_->index();
  const auto& variables = index.variables();
  ShapesByName given_shapes = shapes_;
  TypesByName given_types = types_;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (!trained_[i]) continue;
    given_shapes[variables[i].node->name] = arrays_[i].shape();
    given_types[variables[i].node->name] = arrays_[i].dtype();
  }
  const auto shapes = infer_shapes(index, given_shapes, {false, numpy_shape_});
  const auto dtypes = infer_types(index, given_types, DType::kFloat32);
  const auto type_of = [&](size_t entry) -> std::optional<TensorType> {
    if (!ops::is_complete(shapes[entry])) return std::nullopt;
    return TensorType{*shapes[entry], dtypes[entry].value_or(DType::kFloat32)};
  };
  for (size_t i = 0; i < variables.size(); ++i) {
    const std::optional<TensorType> type = type_of(variables[i].entry);
    require(type.has_value(), "the shape of '", variables[i].node->name,
            "' is unknown. Give it among the inputs.");
    if (!trained_[i]) arrays_[i] = lazy_zeros(*type, context_);
  }
  outputs_.clear();
  output_types_.clear();
  for (const SymbolEntry& head : index.symbol().outputs())
    output_types_.push_back(type_of(index.entry(head)));
}

Predictor Predictor::reshaped(const ShapesByName& changed) const {
  Predictor other = *this;
  for (const auto& [name, shape] : changed) other.shapes_[name] = shape;
  other.allocate();
  return other;
}

const NDArray& Predictor::input(const std::string& name) const {
  const auto& variables = graph_->index().variables();
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].node->name == name) return arrays_[i];
  }
  require_variables(graph_->index(), {name});
  fail("there is no input '", name, "'");
}

void Predictor::forward(std::unique_lock<std::mutex>& turn) {
  const StateScope scope;
  thread_state() = {false, false, numpy_shape_, thread_state().optimization};
  outputs_.clear();
  const std::shared_ptr<const CachedOp> graph = graph_;
  turn.unlock();
  std::vector<NDArray> results = graph->run(pointers_to(arrays_), {.context = context_});
  turn.lock();
  outputs_ = std::move(results);
}

void Predictor::check_output_index(size_t index) const {
  if (index >= output_types_.size())
    fail_as(ErrorKind::kIndex, "there is no output ", index, " among ", output_types_.size());
}

TensorType Predictor::output_type(size_t index) const {
  check_output_index(index);
  return outputs_.empty() && output_types_[index] ? *output_types_[index] : output(index).type();
}

const NDArray& Predictor::output(size_t index) const {
  check_output_index(index);
  require(!outputs_.empty(), "there are no outputs before a forward pass");
  return outputs_[index];
}

void Predictor::set_monitor(std::shared_ptr<const Monitor> monitor) {
  // Other predictors may share the graph.
  graph_ = std::make_shared<CachedOp>(graph_->index().symbol(), flags_);
  graph_->set_monitor(std::move(monitor));
}

}  // namespace mxrt
