#include "symbol/cached_op.h"

#include <algorithm>

#include "base/environment.h"
#include "base/suggest.h"
#include "symbol/infer.h"

namespace mxrt {
namespace {

void check_flag_names(const SymbolAttributes& flags) {
  const std::vector<std::string_view> known{
      "data_indices",       "param_indices", "static_alloc", "static_shape", "forward_bulk_size",
      "backward_bulk_size", "inline_limit",  "is_dynamic",   "recompute"};
  for (const auto& flag : flags) {
    if (std::find(known.begin(), known.end(), flag.first) == known.end()) {
      fail("there is no flag '", flag.first, "'. It takes ", listed(known), ".",
           suggest(flag.first, known));
    }
  }
}

Ints indices_in(const SymbolAttributes& flags, const std::string& name, size_t input_count) {
  Ints indices;
  if (flags.contains(name)) blaming([&] { ops::assign(&indices, flags.at(name)); }, name);
  for (const int64_t index : indices) {
    require(index >= 0 && index < static_cast<int64_t>(input_count), name, " holds ", index,
            ", but the symbol has ", input_count, " inputs");
  }
  return indices;
}

bool takes_parameter(const ops::Signature::Input& input) {
  return input.port.auxiliary || input.name == "weight" || input.name == "bias" ||
         input.name == "min_weight" || input.name == "max_weight" || input.name == "min_bias" ||
         input.name == "max_bias" || input.name == "gamma" || input.name == "beta" ||
         input.name == "parameters";
}

std::vector<bool> find_parameters(const SymbolIndex& index, const SymbolAttributes& flags) {
  check_flag_names(flags);
  const size_t count = index.variables().size();
  const Ints data = indices_in(flags, "data_indices", count);
  const Ints named = indices_in(flags, "param_indices", count);
  if (data.empty() && named.empty()) return guess_parameters(index);
  std::vector<bool> parameters(count, !flags.contains("param_indices"));
  for (const int64_t input : named) parameters[input] = true;
  for (const int64_t input : data) parameters[input] = false;
  return parameters;
}

std::vector<uint64_t> new_numbers(const std::vector<bool>& parameters) {
  std::vector<uint64_t> numbers;
  for (const bool is_parameter : parameters)
    numbers.push_back(is_parameter ? compiler::new_parameter_number() : 0);
  return numbers;
}

bool are_alike(const SymbolIndex& a, const SymbolIndex& b) {
  const auto same_entry = [&](const SymbolEntry& x, const SymbolEntry& y) {
    return a.entry(x) == b.entry(y);
  };
  const auto same_node = [&](const SymbolNodePointer& x, const SymbolNodePointer& y) {
    return x->op == y->op && std::ranges::equal(x->inputs, y->inputs, same_entry);
  };
  return std::ranges::equal(a.nodes(), b.nodes(), same_node) &&
         std::ranges::equal(a.symbol().outputs(), b.symbol().outputs(), same_entry);
}

/// One walk of a symbol, which adds its operators to the graph of a call.
class Lowering {
 public:
  Lowering(const SymbolIndex& index, ir::Call& call)
      : index_(&index), call_(&call), input_of_entry_(index.entry_count(), -1) {}

  ir::Values run() {
    int layer = 0;
    int inputs = 0;
    for (const SymbolNodePointer& node : index_->nodes()) {
      if (!node->is_variable()) call_->graph().set_layer(layer++);
      if (node->is_variable()) {
        input_of_entry_[values_.size()] = inputs;
        values_.push_back((*call_)[inputs++]);
      } else if (has_open_shape(*node, call_->mode())) {
        lower(*node, with_inferred_shape(*node).instance);
      } else {
        lower(*node, node->op->instance);
      }
    }
    call_->graph().set_layer(-1);
    return values_of(index_->symbol().outputs());
  }

 private:
  ir::Values values_of(const std::vector<SymbolEntry>& entries) const {
    ir::Values values;
    for (const SymbolEntry& entry : entries) values.push_back(values_[index_->entry(entry)]);
    return values;
  }

  void lower(const SymbolNode& node, const ops::Instance& instance) {
    ir::Call call(call_->graph(), values_of(node.inputs), call_->mode());
    for (const ir::Value output : instance.build(call)) values_.push_back(output);
    for (const auto& [port, value] : call.updates()) {
      const size_t entry = index_->entry(node.inputs[port]);
      values_[entry] = value;
      if (input_of_entry_[entry] >= 0) call_->update(input_of_entry_[entry], value);
    }
  }

  /// The begin state of a recurrent layer is written as zeros with a batch size of 0.
  SymbolOperator with_inferred_shape(const SymbolNode& node) {
    if (shapes_.empty()) {
      std::vector<ops::PartialShape> given;
      for (const ir::Value input : call_->inputs()) given.emplace_back(input.shape());
      shapes_ = infer_shapes(*index_, given, call_->mode());
    }
    return with_shape(node, shapes_[values_.size()], call_->mode());
  }

  const SymbolIndex* index_;
  ir::Call* call_;
  ir::Values values_;  // by entry
  std::vector<int> input_of_entry_;
  std::vector<ops::PartialShape> shapes_;
};

}  // namespace

std::vector<bool> guess_parameters(const SymbolIndex& index) {
  std::vector<bool> is_data(index.entry_count());
  for (const SymbolNodePointer& node : index.nodes()) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (!takes_parameter(node->op->signature.inputs[i]))
        is_data[index.entry(node->inputs[i])] = true;
    }
  }
  for (const SymbolEntry& output : index.symbol().outputs()) is_data[index.entry(output)] = true;
  std::vector<bool> parameters;
  for (const auto& variable : index.variables()) parameters.push_back(!is_data[variable.entry]);
  return parameters;
}

CachedOp::CachedOp(const Symbol& symbol, const SymbolAttributes& flags, Placement placement)
    : index_(symbol),
      parameters_(blaming([&] { return find_parameters(index_, flags); }, "CachedOp")),
      placement_(std::move(placement)),
      plans_(std::make_shared<PlanCache>(new_numbers(parameters_))),
      has_stages_(!placement_.empty() ||
                  std::any_of(index_.nodes().begin(), index_.nodes().end(), [](const auto& node) {
                    return node->op && node->op->instance.dispatch() != ir::Dispatch::kPlan;
                  })) {
  require(!symbol.outputs().empty(), "CachedOp: the symbol has no outputs");
  recomputes_ = environment_flag("MXNET_BACKWARD_DO_MIRROR", false);
  if (flags.contains("recompute"))
    blaming([&] { ops::assign(&recomputes_, flags.at("recompute")); }, "recompute");
}

void CachedOp::share_with(const CachedOp& sibling, const std::vector<int>& same) {
  std::vector<uint64_t> numbers = new_numbers(parameters_);
  bool has_same_parameters = true;
  for (size_t input = 0; input < numbers.size(); ++input) {
    if (!parameters_[input]) continue;
    const uint64_t theirs = same[input] >= 0 ? sibling.plans_->parameter(same[input]) : 0;
    if (theirs != 0) numbers[input] = theirs;
    has_same_parameters &= numbers[input] == sibling.plans_->parameter(input);
  }
  const bool shares_plans = has_same_parameters && parameters_ == sibling.parameters_ &&
                            recomputes_ == sibling.recomputes_ && are_alike(index_, sibling.index_);
  if (shares_plans) {
    plans_ = sibling.plans_;
  } else {
    plans_ = std::make_shared<PlanCache>(std::move(numbers));
  }
}

std::vector<NDArray> CachedOp::run(Arrays inputs, CallOptions options) const {
  if (!is_one_plan(inputs)) return deliver(*this, walk(inputs, options), options.out);
  options.cache = plans_.get();
  return invoke(*this, inputs, options);
}

void CachedOp::set_monitor(std::shared_ptr<const Monitor> monitor) {
  const std::lock_guard lock(mutex_);
  monitored_ = monitor != nullptr;
  std::swap(monitor_, monitor);
}

bool CachedOp::is_one_plan(Arrays inputs) const {
  return !has_stages_ && !monitored_ &&
         std::none_of(inputs.begin(), inputs.end(), [](auto* input) { return input->is_sparse(); });
}

std::vector<NDArray> CachedOp::walk(Arrays inputs, const CallOptions& options) const {
  check_input_count(inputs.size());
  std::vector<StorageType> storage;
  for (const NDArray* input : inputs) storage.push_back(input->storage_type());
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Monitor> monitor = monitor_;
  const std::pair key(storage, monitor != nullptr);
  std::shared_ptr<const Walk> stages = walks_[key];
  // Making one may call Python, which must not happen under a lock.
  lock.unlock();
  if (!stages) {
    stages =
        std::make_shared<Walk>(index_, Walk::Options{storage, parameters_, placement_, key.second});
    lock.lock();
    walks_[key] = stages;
    lock.unlock();
  }
  const Context context =
      options.context.value_or(inputs.empty() ? Context() : inputs[0]->context());
  return stages->run(inputs, context, monitor.get());
}

void CachedOp::check_input_count(size_t count) const {
  if (count == index_.variables().size()) return;
  fail(name(), ": expected ", index_.variables().size(),
       " arrays, in the order of list_inputs(), but got ", count);
}

ir::Values CachedOp::build(ir::Call& call) const {
  check_input_count(call.inputs().size());
  return Lowering(index_, call).run();
}

std::shared_ptr<const ir::Layers> CachedOp::layers() const {
  const std::lock_guard lock(mutex_);
  if (layers_) return layers_;
  ir::Layers names;
  for (const SymbolNodePointer& node : index_.nodes()) {
    if (!node->is_variable()) names.push_back(node->name);
  }
  return layers_ = std::make_shared<ir::Layers>(std::move(names));
}

std::string CachedOp::name() const {
  return join_text("the graph of '", index_.symbol().outputs()[0].node->name, "'");
}

}  // namespace mxrt
