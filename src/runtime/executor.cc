#include "runtime/executor.h"

#include <array>

#include "base/suggest.h"
#include "ir/graph.h"
#include "runtime/autograd.h"

namespace mxrt {
namespace {

/// Sets the thread's switches for a scope, with recording off.
class OwnState {
 public:
  explicit OwnState(ir::Mode mode) : saved_(thread_state()) {
    thread_state() = {.recording = false,
                      .training = mode.training,
                      .numpy_shape = mode.numpy_shape,
                      .optimization = saved_.optimization};
  }
  ~OwnState() { thread_state() = saved_; }
  OwnState(const OwnState&) = delete;
  OwnState& operator=(const OwnState&) = delete;

 private:
  ThreadState saved_;
};

/// In NumPy-shape mode no shape is reinterpreted.
constexpr ir::Mode kExactShapes{.training = false, .numpy_shape = true};

NDArray cleared(const TensorType& type, Context context) {
  const OwnState state(kExactShapes);
  return zeros(type, context);
}

NDArray reuse_or_allocate(const NDArray& old, const TensorType& type, Context context) {
  const bool fits = old && old.dtype() == type.dtype && old.type().size() >= type.size();
  return fits ? old.view(0, type.shape) : cleared(type, context);
}

NDArray converted(const NDArray& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  const ops::Instance cast(ops::find_operator("Cast"), {{"dtype", to_text(dtype)}}, 1,
                           ops::Scalars::kArguments);
  return invoke(cast, std::array{&array})[0];
}

/// The shape of each variable. Throws, naming those that remain unknown.
std::vector<Shape> variable_shapes(const SymbolIndex& index, const ShapesByName& given,
                                   ir::Mode mode) {
  constexpr size_t kMostNames = 10;
  const std::vector<ops::PartialShape> inferred = infer_shapes(index, given, mode);
  std::vector<Shape> shapes;
  std::vector<std::string_view> unknown;
  for (const auto& variable : index.variables()) {
    if (!ops::is_complete(inferred[variable.entry]) && unknown.size() < kMostNames)
      unknown.push_back(variable.node->name);
    shapes.push_back(inferred[variable.entry].value_or(Shape()));
  }
  require(unknown.empty(), "the shapes given do not decide those of ", listed(unknown),
          unknown.size() == kMostNames ? " and perhaps more" : "",
          ". Pass the shape of each data input by name, as in data=(1, 3, 224, 224).");
  return shapes;
}

}  // namespace

Bindings allocate_bindings(const Symbol& symbol, Context context, const ShapesByName& shapes,
                           const TypesByName& types, std::vector<GradientRequest> requests) {
  const SymbolIndex index(symbol);
  const std::vector<Shape> sizes = variable_shapes(index, shapes, current_mode());
  const std::vector<PartialType> dtypes = infer_types(index, types, DType::kFloat32);
  Bindings bindings;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto& variable = index.variables()[i];
    const TensorType type{sizes[i], dtypes[variable.entry].value_or(DType::kFloat32)};
    (variable.auxiliary ? bindings.auxiliary : bindings.arguments)
        .push_back(cleared(type, context));
  }
  require(requests.size() == bindings.arguments.size(), "the symbol has ",
          bindings.arguments.size(), " arguments, but grad_req has ", requests.size(), " entries");
  for (size_t i = 0; i < requests.size(); ++i) {
    bindings.gradients.push_back(requests[i] == GradientRequest::kNone
                                     ? NDArray()
                                     : cleared(bindings.arguments[i].type(), context));
  }
  bindings.requests = std::move(requests);
  return bindings;
}

Executor::Executor(const Symbol& symbol, Context context, Bindings bindings)
    : graph_(symbol),
      context_(context),
      bindings_(std::move(bindings)),
      numpy_shape_(current_mode().numpy_shape) {
  bind_inputs();
  bind_outputs();
}

void Executor::bind_inputs() {
  size_t state_count = 0;
  for (const auto& variable : graph_.index().variables()) state_count += variable.auxiliary ? 1 : 0;
  const size_t argument_count = graph_.index().variables().size() - state_count;
  require(bindings_.arguments.size() == argument_count &&
              bindings_.gradients.size() == argument_count &&
              bindings_.requests.size() == argument_count &&
              bindings_.auxiliary.size() == state_count,
          "bind: the symbol needs arrays for ", argument_count, " arguments and ", state_count,
          " auxiliary states");

  size_t argument = 0;
  size_t state = 0;
  for (const auto& variable : graph_.index().variables()) {
    const NDArray& array =
        variable.auxiliary ? bindings_.auxiliary[state++] : bindings_.arguments[argument];
    require(bool(array), "bind: there is no array for '", variable.node->name, "'");
    inputs_.push_back(array.detached());
    if (variable.auxiliary) continue;
    const NDArray& gradient = bindings_.gradients[argument];
    const GradientRequest request = bindings_.requests[argument++];
    if (!gradient || request == GradientRequest::kNone) continue;
    blaming([&] { mark_variable(inputs_.back(), gradient, request); }, "bind: '",
            variable.node->name, "'");
    wants_gradients_ = true;
  }
}

void Executor::bind_outputs() {
  ir::Graph graph;
  ir::Values values;
  for (const NDArray& input : inputs_) values.push_back(graph.add_input(input.type()));
  ir::Call call(graph, values, {.training = false, .numpy_shape = numpy_shape_});
  const ir::Values results = graph_.build(call);
  bindings_.outputs.resize(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    bindings_.outputs[i] = reuse_or_allocate(bindings_.outputs[i], results[i].type(), context_);
}

void Executor::run_recorded(bool training) {
  const OwnState state({training, numpy_shape_});
  thread_state().recording = true;
  heads_ = graph_.run(pointers_to(inputs_), {.context = context_});
}

void Executor::forward(bool training) {
  const std::lock_guard lock(mutex_);
  const OwnState state({training, numpy_shape_});
  heads_.clear();
  if (training && wants_gradients_) {
    run_recorded(training);
    for (size_t i = 0; i < heads_.size(); ++i) copy_into(bindings_.outputs[i], heads_[i]);
    return;
  }
  std::vector<NDArray*> out;
  for (NDArray& output : bindings_.outputs) out.push_back(&output);
  graph_.run(pointers_to(inputs_), {.out = out});
}

void Executor::backward(std::vector<NDArray> seeds) {
  const std::lock_guard lock(mutex_);
  require(seeds.size() <= bindings_.outputs.size(), "backward: the symbol has ",
          bindings_.outputs.size(), " outputs, but out_grads holds ", seeds.size(), " arrays");
  if (!wants_gradients_) return;
  // An inference pass keeps nothing for a gradient, so that it is fast. It is repeated here.
  if (heads_.empty()) run_recorded(false);
  const OwnState state(kExactShapes);
  seeds.resize(heads_.size());
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (seeds[i]) seeds[i] = converted(seeds[i], heads_[i].dtype());
  }
  mxrt::backward(heads_, seeds, /*retain_graph=*/true);
}

Bindings Executor::reshaped(const ShapesByName& shapes, bool partial_shaping,
                            bool allow_up_sizing) const {
  const std::vector<Shape> sizes =
      variable_shapes(graph_.index(), shapes, {.training = false, .numpy_shape = numpy_shape_});
  Bindings result;
  result.requests = bindings_.requests;
  result.outputs = bindings_.outputs;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto& variable = graph_.index().variables()[i];
    const std::string& name = variable.node->name;
    const NDArray& old = inputs_[i];
    const TensorType type{sizes[i], old.dtype()};
    require(partial_shaping || shapes.contains(name) || type == old.type(), "reshape: '", name,
            "' would change from ", old.shape(), " to ", type.shape,
            " and lose its values. To allow that, pass partial_shaping=True.");
    require(allow_up_sizing || type.size() <= old.type().size(), "reshape: '", name,
            "' would grow from ", old.shape(), " to ", type.shape,
            " and need new memory. To allow that, pass allow_up_sizing=True.");
    (variable.auxiliary ? result.auxiliary : result.arguments)
        .push_back(reuse_or_allocate(old, type, context_));
    if (variable.auxiliary) continue;
    const NDArray& gradient = bindings_.gradients[result.gradients.size()];
    result.gradients.push_back(gradient ? reuse_or_allocate(gradient, type, context_) : NDArray());
  }
  return result;
}

}  // namespace mxrt
