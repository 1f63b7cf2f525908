#include "symbol/walk.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/call/state.h"
#include "runtime/sparse/storage_rules.h"
#include "symbol/cached_op.h"

namespace mxrt {
namespace {

constexpr size_t kNever = ~size_t{0};

/// Monitors select by name, and 1.9.1 has none for the sole input of most operators.
bool has_unnamed_input(const ops::Instance& op) {
  return op.definition().inputs.size() == 1 &&
         !sparse::is_among(op,
                           "Dropout L2Normalization LRN MakeLoss Pad Pooling SliceChannel "
                           "log_softmax softmin");
}

void show(const Monitor& monitor, const SymbolNode& node, const std::vector<NDArray>& operands,
          const std::vector<NDArray>& results) {
  const Unrecorded unrecorded;
  const auto& [instance, signature, subgraphs, depth] = *node.op;
  const std::string& op = instance.definition().name;
  for (size_t i = 0; monitor.inputs && i < operands.size(); ++i) {
    const SymbolNode& source = *node.inputs[i].node;
    if (monitor.variables && source.is_variable())
      monitor.show(source.name, op, operands[i].detached());
    const std::string port = has_unnamed_input(instance) ? "input0" : signature.inputs[i].name;
    monitor.show(join_text(node.name, "_", port), op, operands[i].detached());
  }
  for (size_t i = 0; i < results.size(); ++i)
    monitor.show(join_text(node.name, "_", signature.outputs[i].name), op, results[i].detached());
}

}  // namespace

std::optional<Context> placed(const SymbolNode& node, const Placement& placement) {
  const std::string* group = node.find("__ctx_group__");
  const auto found = group != nullptr ? placement.find(*group) : placement.end();
  return found != placement.end() ? std::optional(found->second) : std::nullopt;
}

Walk::Walk(const SymbolIndex& index, const Options& options) : index_(&index) {
  const std::vector<StorageType> storage = infer_storage(index, options.storage);
  std::vector<size_t> last_reader(index.entry_count());
  bool is_open = false;
  for (const SymbolNodePointer& node : index.nodes()) {
    if (node->is_variable()) continue;
    const auto is_sparse = [&](const SymbolEntry& input) {
      return storage[index.entry(input)] != StorageType::kDense;
    };
    const bool alone = options.one_by_one || has_open_shape(*node, current_mode()) ||
                       node->op->instance.dispatch() != ir::Dispatch::kPlan ||
                       std::any_of(node->inputs.begin(), node->inputs.end(), is_sparse);
    const std::optional<Context> context = placed(*node, options.placement);
    if (alone || !is_open || context != stages_.back().context) stages_.push_back({{}, context});
    is_open = !alone;
    stages_.back().nodes.push_back(node);
    for (const SymbolEntry& input : node->inputs)
      last_reader[index.entry(input)] = stages_.size() - 1;
  }
  for (const SymbolEntry& output : index.symbol().outputs())
    last_reader[index.entry(output)] = kNever;

  std::vector<bool> is_parameter(index.entry_count());
  for (size_t i = 0; i < options.parameters.size(); ++i)
    is_parameter[index.variables()[i].entry] = options.parameters[i];
  for (Stage& stage : stages_) connect(stage, last_reader, is_parameter);
  for (size_t entry = 0; entry < last_reader.size(); ++entry) {
    if (last_reader[entry] < stages_.size()) stages_[last_reader[entry]].last_uses.push_back(entry);
  }
}

Walk::~Walk() = default;

void Walk::connect(Stage& stage, const std::vector<size_t>& last_reader,
                   const std::vector<bool>& is_parameter) {
  if (stage.nodes.size() == 1) {
    const SymbolNodePointer& node = stage.nodes[0];
    for (const SymbolEntry& input : node->inputs) stage.inputs.push_back(index_->entry(input));
    for (size_t i = 0; i < node->output_count(); ++i)
      stage.outputs.push_back(index_->entry({node, i}));
    return;
  }
  std::unordered_map<size_t, SymbolEntry> copies;
  std::unordered_map<const SymbolNode*, size_t> entry_of_variable;
  std::vector<SymbolEntry> heads;
  for (const SymbolNodePointer& node : stage.nodes) {
    std::vector<SymbolEntry> inputs;
    for (const SymbolEntry& input : node->inputs) {
      SymbolEntry& copy = copies[index_->entry(input)];
      if (!copy.node) {
        copy = Symbol::variable(input.node->name, {}).outputs()[0];
        entry_of_variable[copy.node.get()] = index_->entry(input);
      }
      inputs.push_back(copy);
    }
    const auto copy =
        std::make_shared<SymbolNode>(node->name, node->attributes, node->op, std::move(inputs));
    for (size_t i = 0; i < node->output_count(); ++i) {
      const size_t entry = index_->entry({node, i});
      copies[entry] = {copy, i};
      if (last_reader[entry] <= static_cast<size_t>(&stage - stages_.data())) continue;
      heads.push_back({copy, i});
      stage.outputs.push_back(entry);
    }
  }
  const SymbolIndex part{Symbol(heads)};
  Ints data;
  Ints parameters;
  for (const auto& variable : part.variables()) {
    const size_t entry = entry_of_variable.at(variable.node);
    (is_parameter[entry] ? parameters : data).push_back(std::ssize(stage.inputs));
    stage.inputs.push_back(entry);
  }
  stage.graph = std::make_unique<CachedOp>(
      part.symbol(),
      SymbolAttributes{{"data_indices", to_text(data)}, {"param_indices", to_text(parameters)}});
}

ops::PartialShape Walk::inferred_shape(const SymbolNode& node, Arrays inputs) const {
  std::vector<ops::PartialShape> given;
  for (const NDArray* input : inputs) given.emplace_back(input->shape());
  std::unique_lock lock(mutex_);
  if (shapes_.empty() || given != given_shapes_) {
    lock.unlock();  // inference may call Python
    std::vector<ops::PartialShape> shapes = infer_shapes(*index_, given, current_mode());
    lock.lock();
    shapes_ = std::move(shapes);
    given_shapes_ = std::move(given);
  }
  return shapes_[index_->first_entry(index_->position(node))];
}

std::vector<NDArray> Walk::run_node(const SymbolNode& node, const std::vector<NDArray>& operands,
                                    Arrays inputs, Context context) const {
  if (!has_open_shape(node, current_mode()))
    return invoke(node.op->instance, pointers_to(operands), {.context = context});
  return invoke(with_shape(node, inferred_shape(node, inputs), current_mode()).instance, {},
                {.context = context});
}

std::vector<NDArray> Walk::run(Arrays inputs, Context context, const Monitor* monitor) const {
  std::vector<NDArray> values(index_->entry_count());
  for (size_t i = 0; i < inputs.size(); ++i) values[index_->variables()[i].entry] = *inputs[i];
  for (const Stage& stage : stages_) {
    const Context here = stage.context.value_or(context);
    std::vector<NDArray> operands;
    for (const size_t entry : stage.inputs) {
      const NDArray& value = values[entry];
      operands.push_back(&value.backend() == &backend_for(here) ? value : copy_to(value, here));
    }
    const std::vector<NDArray> results =
        stage.graph ? stage.graph->run(pointers_to(operands), {.context = here})
                    : run_node(*stage.nodes[0], operands, inputs, here);
    if (monitor != nullptr) show(*monitor, *stage.nodes[0], operands, results);
    for (size_t i = 0; i < results.size(); ++i) values[stage.outputs[i]] = results[i];
    for (const size_t entry : stage.last_uses) values[entry] = {};
  }
  std::vector<NDArray> outputs;
  std::unordered_set<size_t> delivered;
  for (const SymbolEntry& output : index_->symbol().outputs()) {
    const size_t entry = index_->entry(output);
    const bool is_new = !output.node->is_variable() && delivered.insert(entry).second;
    outputs.push_back(is_new ? values[entry] : copy_of(values[entry]));
  }
  return outputs;
}

}  // namespace mxrt
