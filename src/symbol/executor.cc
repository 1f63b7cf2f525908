#include "symbol/executor.h"

#include <algorithm>

#include "ir/graph.h"
#include "runtime/autograd/autograd.h"
#include "runtime/call/random.h"

namespace mxrt {
namespace {

/// Sets the thread's switches for a scope, with recording off.
class OwnState : StateScope {
 public:
  explicit OwnState(ir::Mode mode) {
    ThreadState& state = thread_state();
    state = {false, mode.training, mode.numpy_shape, state.optimization};
  }
};

bool is_custom(const SymbolNode& node) {
  return node.op && node.op->instance.definition().name == "Custom";
}

bool has_custom(const SymbolIndex& index) {
  const auto is_in = [](const Symbol& body) { return has_custom(SymbolIndex(body)); };
  return std::ranges::any_of(index.nodes(), [&](const SymbolNodePointer& node) {
    return is_custom(*node) || (node->op && std::ranges::any_of(node->op->subgraphs, is_in));
  });
}

/// For each entry, whether anything but a loss layer's label reads it.
std::vector<bool> find_read_by_forward(const SymbolIndex& index) {
  std::vector<bool> is_read(index.entry_count());
  for (const SymbolNodePointer& node : index.nodes()) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const bool is_loss =
          is_custom(*node) || node->op->instance.definition().name.ends_with("Output");
      if (!is_loss || node->op->signature.inputs[i].name != "label")
        is_read[index.entry(node->inputs[i])] = true;
    }
  }
  return is_read;
}

}  // namespace

Executor::Executor(const Symbol& symbol, Context context, Bindings bindings,
                   const Placement& placement, const Executor* sibling)
    : graph_(symbol, {}, placement),
      context_(context),
      bindings_(std::move(bindings)),
      numpy_shape_(current_mode().numpy_shape),
      has_custom_(has_custom(graph_.index())) {
  bind_inputs();
  if (sibling != nullptr) share_with(*sibling);
  const auto is_elsewhere = [&](const NDArray& x) { return &x.backend() != &backend_for(context); };
  const auto stray = std::find_if(inputs_.begin(), inputs_.end(), is_elsewhere);
  if (placement.empty() && stray != inputs_.end()) {
    fail("bind: '", graph_.index().variables()[stray - inputs_.begin()].node->name, "' is on ",
         stray->context(), ", but ctx is ", context, ". Move it with as_in_context.");
  }
  bindings_.outputs.resize(symbol.outputs().size());
  if (graph_.is_one_plan(pointers_to(inputs_))) {
    lower_outputs();
  } else {
    infer_outputs(placement);
  }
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

  const std::vector<bool> is_read = find_read_by_forward(graph_.index());
  size_t argument = 0;
  size_t state = 0;
  for (const auto& variable : graph_.index().variables()) {
    const NDArray& array =
        variable.auxiliary ? bindings_.auxiliary[state++] : bindings_.arguments[argument];
    require(bool(array), "bind: there is no array for '", variable.node->name, "'");
    inputs_.push_back(array.detached());
    if (!is_read[variable.entry]) labels_.push_back(array.detached());
    if (variable.auxiliary) continue;
    const NDArray& gradient = bindings_.gradients[argument];
    const GradientRequest request = bindings_.requests[argument++];
    if (!gradient || request == GradientRequest::kNone) continue;
    blaming([&] { mark_variable(inputs_.back(), gradient, request); }, "bind: '",
            variable.node->name, "'");
    wants_gradients_ = true;
  }
}

void Executor::share_with(const Executor& sibling) {
  const auto place_of = [](const NDArray& x) { return std::pair(&x.storage(), x.first_element()); };
  std::map<std::pair<const Storage*, int64_t>, int> theirs;
  for (int i = 0; i < std::ssize(sibling.inputs_); ++i) theirs[place_of(sibling.inputs_[i])] = i;
  std::vector<int> same;
  for (const NDArray& input : inputs_) {
    const auto found = theirs.find(place_of(input));
    same.push_back(found != theirs.end() ? found->second : -1);
  }
  graph_.share_with(sibling.graph_, same);
}

void Executor::lower_outputs() {
  ir::Graph graph;
  ir::Values values;
  for (const NDArray& input : inputs_) values.push_back(graph.add_input(input.type()));
  ir::Call call(graph, values, {.training = false, .numpy_shape = numpy_shape_});
  const ir::Values results = graph_.build(call);
  for (size_t i = 0; i < results.size(); ++i) {
    NDArray& output = bindings_.outputs[i];
    output = reuse_or_allocate(output, results[i].type(), StorageType::kDense, context_);
  }
}

void Executor::infer_outputs(const Placement& placement) {
  const SymbolIndex& index = graph_.index();
  std::vector<ops::PartialShape> shapes;
  std::vector<PartialType> dtypes;
  std::vector<StorageType> storage;
  for (const NDArray& input : inputs_) {
    shapes.emplace_back(input.shape());
    dtypes.emplace_back(input.dtype());
    storage.push_back(input.storage_type());
  }
  shapes = infer_shapes(index, shapes, {.training = false, .numpy_shape = numpy_shape_});
  dtypes = infer_types(index, dtypes);
  storage = infer_storage(index, storage);
  for (size_t i = 0; i < bindings_.outputs.size(); ++i) {
    const SymbolEntry& head = index.symbol().outputs()[i];
    const size_t entry = index.entry(head);
    const TensorType type{ops::is_complete(shapes[entry]) ? *shapes[entry] : Shape{0},
                          dtypes[entry].value_or(DType::kFloat32)};
    NDArray& output = bindings_.outputs[i];
    output = reuse_or_allocate(output, type, storage[entry],
                               placed(*head.node, placement).value_or(context_));
  }
}

std::shared_ptr<Executor::Pass> Executor::last_pass() {
  const std::lock_guard lock(mutex_);
  return last_pass_;
}

void Executor::set_last_pass(std::shared_ptr<Pass> pass) {
  const std::lock_guard lock(mutex_);
  std::swap(last_pass_, pass);
}

void Executor::release_forward() {
  const std::shared_ptr<const Pass> pass = last_pass();
  set_last_pass(std::make_shared<Pass>(Pass{pass->training, pass->draws}));
}

std::vector<NDArray> Executor::run_recorded(const std::vector<NDArray>& inputs,
                                            bool training) const {
  const OwnState state({training, numpy_shape_});
  thread_state().recording = true;
  return graph_.run(pointers_to(inputs), {.context = context_});
}

std::vector<NDArray> Executor::repeat(const Pass& pass) const {
  std::vector<NDArray> inputs = pass.inputs.empty() ? inputs_ : contents_of(pass.inputs);
  // Running statistics have had their update.
  for (size_t i = 0; pass.training && i < inputs.size(); ++i) {
    if (graph_.index().variables()[i].auxiliary) inputs[i] = copy_of(inputs[i].detached());
  }
  std::vector<compiler::RandomKey> draws = pass.draws;
  const RepeatableDraws repeatable(draws);
  const LiveArrays live(labels_);
  return run_recorded(inputs, pass.training);
}

bool Executor::fill_outputs(const std::vector<NDArray>& results) {
  const Unrecorded unrecorded;
  const std::lock_guard lock(mutex_);
  bool replaced = false;
  for (size_t i = 0; i < results.size(); ++i) {
    NDArray& output = bindings_.outputs[i];
    if (output.type() == results[i].type()) {
      copy_into(output, results[i]);
    } else {
      output = copy_of(results[i]);
      replaced = true;
    }
  }
  return replaced;
}

bool Executor::forward(bool training) {
  const OwnState state({training, numpy_shape_});
  set_last_pass(std::make_shared<Pass>());  // its memory can serve this one
  const auto pass = std::make_shared<Pass>(Pass{training});
  const RepeatableDraws repeatable(pass->draws);
  const LiveArrays live(labels_);
  const std::vector<const NDArray*> inputs = pointers_to(inputs_);
  bool replaced = false;
  if (wants_gradients_ && (training || has_custom_)) {
    pass->heads = run_recorded(inputs_, training);
    replaced = fill_outputs(pass->heads);
  } else {
    // Inference keeps no values for a gradient, so that it is fast.
    if (wants_gradients_) pass->inputs = snapshots_of(inputs_);
    if (graph_.is_one_plan(inputs)) {
      std::vector<NDArray*> out;
      for (NDArray& output : bindings_.outputs) out.push_back(&output);
      graph_.run(inputs, {.out = out});
    } else {
      replaced = fill_outputs(graph_.run(inputs, {.context = context_}));
    }
  }
  set_last_pass(pass);
  return replaced;
}

void Executor::backward(std::vector<NDArray> head_gradients, bool training) {
  require(head_gradients.size() <= bindings_.outputs.size(), "backward: the symbol has ",
          bindings_.outputs.size(), " outputs, but out_grads holds ", head_gradients.size(),
          " arrays");
  if (!wants_gradients_) return;
  std::shared_ptr<Pass> pass = last_pass();
  if (pass->heads.empty()) {
    pass = std::make_shared<Pass>(Pass{pass->training, pass->draws, repeat(*pass)});
    set_last_pass(pass);
  }
  const std::vector<NDArray>& heads = pass->heads;
  const Unrecorded unrecorded;
  thread_state().training = training;
  head_gradients.resize(heads.size());
  for (size_t i = 0; i < head_gradients.size(); ++i) {
    if (head_gradients[i]) head_gradients[i] = with_dtype(head_gradients[i], heads[i].dtype());
  }
  for (const NDArray& input : inputs_) {
    if (is_on_tape(input)) input.entry().node->fresh = false;
  }
  if (std::any_of(heads.begin(), heads.end(), is_on_tape))
    mxrt::backward(heads, head_gradients, /*retain_graph=*/true);
  // A branch that was not taken leaves its variables out of the tape.
  for (const NDArray& input : inputs_) {
    TapeNode* variable = input.entry().node.get();
    if (is_on_tape(input) && !variable->fresh && variable->request == GradientRequest::kWrite)
      copy_into(variable->gradient, zeros_like(variable->gradient));
  }
}

std::string Executor::describe() const {
  // 1.9.1's Module, and memory planners, read the total from the last line but one.
  const std::optional<int64_t> bytes = planned_bytes();
  return join_text(symbol().describe(), "Total ", bytes.value_or(0) >> 20, " MB allocated\n",
                   bytes ? "in one plan\n" : "in advance, since it runs in stages\n");
}

std::optional<int64_t> Executor::planned_bytes() const {
  const std::vector<const NDArray*> inputs = pointers_to(inputs_);
  if (!graph_.is_one_plan(inputs)) return std::nullopt;
  std::vector<int> wanted;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (is_on_tape(*inputs[i])) wanted.push_back(i);
  }
  PlanCache cache;
  const ir::Mode mode{wants_gradients_, numpy_shape_};
  const auto call = specialize(
      graph_, inputs, {{&backend_for(context_), thread_state().optimization}, mode, wanted}, cache);
  int64_t workspace = call->forward.plan.value().workspace_bytes();
  if (call->derivative)
    workspace = std::max(workspace, call->derivative->program()->plan.value().workspace_bytes());
  int64_t kept = 0;
  for (const TensorType& type : call->forward.outputs) kept += type.size() * size_of(type.dtype);
  return kept + workspace;
}

Bindings Executor::reshaped(const ShapesByName& shapes, bool partial_shaping,
                            bool allow_up_sizing) const {
  const OwnState state({.training = false, .numpy_shape = numpy_shape_});
  return reshape_bindings(graph_.index(), bindings_, shapes, partial_shaping, allow_up_sizing);
}

}  // namespace mxrt
