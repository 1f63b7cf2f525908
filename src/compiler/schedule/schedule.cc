// Layout is decided here. A view costs nothing, a loop writes in the order that it reads, and a
// copy is added only where a kernel or the caller needs another layout than the one at hand.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/passes.h"
#include "ir/rounding.h"

namespace mxrt::compiler {
namespace {

using ir::Node;
using Role = Fusion::Role;

/// For results that are written straight into a Concat.
constexpr int kMostNesting = 64;
constexpr int64_t kLeastPart = 16;

bool is_matrix(const View& view) {
  const auto fits = [&](int64_t fast, int64_t slow) {
    return (view.shape[fast] == 1 || view.strides[fast] == 1) &&
           (view.shape[slow] == 1 || view.strides[slow] >= view.shape[fast]);
  };
  return fits(view.rank() - 1, view.rank() - 2) || fits(view.rank() - 2, view.rank() - 1);
}

/// The order of the largest view. Among equals an unusual one wins, as some kernel asked for it.
Order dominant_order(const std::vector<View>& views, int64_t rank) {
  const Order usual = row_major(rank);
  Order best = usual;
  int64_t largest = 0;
  for (const View& view : views) {
    const int64_t size = footprint(view);
    if (size > largest || (size == largest && best == usual)) best = order_of(view);
    largest = std::max(largest, size);
  }
  return best;
}

Order order_for(Layout layout, int64_t rank) {
  return layout == Layout::kChannelsLast ? channels_last(rank) : row_major(rank);
}

class Scheduler {
 public:
  Scheduler(const ir::Graph& graph, const Fusion& fusion, const Interface& interface,
            const Backend& backend)
      : graph_(&graph),
        fusion_(&fusion),
        interface_(&interface),
        backend_(&backend),
        views_(graph.size()),
        wishes_(graph.size()),
        homes_(graph.size()) {}

  Schedule run() {
    for (int id = 0; id < graph_->input_count(); ++id) {
      View view = new_buffer(node(id).type, row_major(rank(id)));
      if (!interface_->inputs[id].strides.empty()) view.strides = interface_->inputs[id].strides;
      schedule_.buffers[id].kind = Buffer::Kind::kInput;
      schedule_.buffers[id].place = id;
      views_[id] = view;
    }
    for (size_t i = 0; i < graph_->outputs().size(); ++i) {
      int id = graph_->outputs()[i];
      for (;; id = node(id).operands[0]) {
        wishes_[id] = std::max(wishes_[id], wish_for(interface_->outputs[i]));
        if (!ir::is<ir::Reshape>(node(id).primitive)) break;
      }
    }
    find_homes();
    for (const Fusion::Group& group : fusion_->groups) {
      layer_ = node(group.members[0]).layer;
      if (group.is_loop) {
        add_loop(group.members);
      } else {
        add_node(group.members[0]);
      }
    }
    deliver_outputs();
    return std::move(schedule_);
  }

 private:
  /// A loop under construction.
  struct Draft {
    Loop loop;
    std::vector<View> inputs;
    std::unordered_map<int, int> emitted;    // by node
    std::unordered_map<int, int> rounded{};  // by instruction
    ir::Ids layers{};
  };

  /// The layouts in which the caller takes a result.
  enum class Wish : uint8_t { kAny, kRowMajorOrChannelsLast, kRowMajor };

  static Wish wish_for(const Interface::Output& output) {
    if (output.any_layout) return Wish::kAny;
    return output.may_be_channels_last ? Wish::kRowMajorOrChannelsLast : Wish::kRowMajor;
  }
  /// The order that comes naturally, if that is allowed.
  static Order allowed(Wish wish, const Shape& shape, const Order& natural) {
    const int64_t rank = std::ssize(shape);
    const bool suits =
        wish == Wish::kAny ||
        (wish == Wish::kRowMajorOrChannelsLast &&
         is_dense({.shape = shape, .strides = dense_strides(shape, natural)}, channels_last(rank)));
    return !suits ? row_major(rank) : wish == Wish::kAny ? natural : channels_last(rank);
  }

  /// A place in a Concat, for a result that is written straight there.
  struct Home {
    int concat = -1;
    int64_t start = 0;
    bool is_taken = false;
  };

  const View& place_result(int id, const Order& natural) {
    if (views_[id].buffer >= 0) return views_[id];
    const Shape& shape = node(id).type.shape;
    Home& home = homes_[id];
    if (home.concat < 0)
      return views_[id] = new_buffer(node(id).type, allowed(wishes_[id], shape, natural));
    Ints start(rank(id), 0);
    start[std::get<ir::Concat>(node(home.concat).primitive).axis] = home.start;
    home.is_taken = true;
    return views_[id] = sliced(place_result(home.concat, natural), start, Ints(rank(id), 1), shape);
  }

  const Node& node(int id) const { return (*graph_)[id]; }
  int64_t rank(int id) const { return std::ssize(node(id).type.shape); }
  Role role(int id) const { return fusion_->roles[id]; }

  View new_buffer(const TensorType& type, const Order& order) {
    schedule_.buffers.push_back({.bytes = type.bytes()});
    return {static_cast<int>(schedule_.buffers.size()) - 1, 0, type.shape,
            dense_strides(type.shape, order), type.dtype};
  }

  /// For the results that a Concat and perhaps some loops read. Other kernels would need a copy.
  void find_homes() {
    if (!graph_->any_node(ir::is<ir::Concat>)) return;
    std::vector<int> depths(graph_->size());
    std::vector<int> other_readers(graph_->size());
    for (const int output : graph_->outputs()) ++other_readers[output];
    for (int id = graph_->size() - 1; id >= 0; --id) {
      if (role(id) == Role::kUnused) continue;
      if (other_readers[id] != 1) homes_[id] = {};
      if (homes_[id].concat >= 0) depths[id] = depths[homes_[id].concat] + 1;
      if (ir::is<ir::Elementwise, ir::Cast, ir::Reduce, ir::Slice>(node(id).primitive)) continue;
      const auto* concat = std::get_if<ir::Concat>(&node(id).primitive);
      int64_t end = 0;
      for (const int part : node(id).operands) {
        ++other_readers[part];
        if (concat == nullptr) continue;
        // A short run in each row is slower to write in a loop than to copy.
        const int64_t size = node(part).type.shape[concat->axis];
        if (depths[id] < kMostNesting && (size >= kLeastPart || rank(id) == 1))
          homes_[part] = {id, end};
        end += size;
      }
    }
  }

  void add_step(Step step) {
    if (step.layers.empty()) add_layer(step.layers, layer_);
    const auto is_empty = [](const View& view) { return view.size() == 0; };
    if (!std::all_of(step.outputs.begin(), step.outputs.end(), is_empty))
      schedule_.steps.push_back(std::move(step));
  }

  void add_draft(Draft draft, std::vector<View> outputs) {
    add_step({.work = std::move(draft.loop),
              .inputs = std::move(draft.inputs),
              .outputs = std::move(outputs),
              .layers = std::move(draft.layers)});
  }

  View copied(const View& from, const Order& order) {
    View to = new_buffer({from.shape, from.dtype}, order);
    add_step(copy_step(from, to));
    return to;
  }

  View written(int id, View to) {
    Draft draft{{to.shape, order_of(to), {}, {}}, {}, {}};
    draft.loop.results.push_back({emit(draft, id), std::nullopt});
    add_draft(std::move(draft), {to});
    return to;
  }

  View derive_view(int id, const View& base) {
    const Node& self = node(id);
    const Shape& shape = self.type.shape;
    if (const auto* transpose = std::get_if<ir::Transpose>(&self.primitive))
      return transposed(base, transpose->order);
    if (const auto* slice = std::get_if<ir::Slice>(&self.primitive))
      return sliced(base, slice->start, slice->step, shape);
    if (ir::is<ir::Broadcast>(self.primitive)) return broadcast(base, shape);
    if (std::optional<View> view = reshaped(base, shape)) return *view;
    // An image whose channels are shuffled, or whose pixels are repeated, stays channels-last.
    if (shape.size() >= 4 && wishes_[id] == Wish::kAny && shape[0] == base.shape[0]) {
      const Order order = channels_last(std::ssize(shape));
      const auto parts =
          reshaped({.shape = shape, .strides = dense_strides(shape, order)}, base.shape);
      const auto fastest = std::ranges::find(base.strides, 1) - base.strides.begin();
      if (parts && fastest < base.rank() && base.shape[fastest] > 1 &&
          parts->strides[fastest] < shape[1]) {
        View image = new_buffer(self.type, order);
        add_step(copy_step(base, reshaped(image, base.shape).value()));
        return image;
      }
    }
    return reshaped(copied(base, row_major(base.rank())), shape).value();
  }

  const View& view_of(int id) {
    ir::Ids chain;
    int base = id;
    for (; views_[base].buffer < 0 && ir::is_view(node(base).primitive);
         base = node(base).operands[0]) {
      chain.push_back(base);
    }
    if (views_[base].buffer < 0)
      views_[base] = written(base, new_buffer(node(base).type, row_major(rank(base))));
    for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
      views_[*link] = derive_view(*link, views_[node(*link).operands[0]]);
    }
    return views_[id];
  }

  View dense(int id, const Order& order) {
    if (role(id) == Role::kUniform) return written(id, new_buffer(node(id).type, order));
    if (is_dense(view_of(id), order)) return views_[id];
    // Later users read the copy too: they are likely to want the same layout.
    return views_[id] = copied(views_[id], order);
  }
  View dense(int id) { return dense(id, row_major(rank(id))); }

  int compute(Draft& draft, int id) {
    // Layers share their constants.
    if (role(id) != Role::kUniform) add_layer(draft.layers, node(id).layer);
    ir::Ids operands;
    for (const int operand : node(id).operands) operands.push_back(emit_rounded(draft, operand));
    draft.loop.program.push_back({node(id).primitive, std::move(operands), node(id).type.dtype});
    return draft.emitted[id] = static_cast<int>(draft.loop.program.size()) - 1;
  }

  /// The instruction that yields the node, added if need be.
  int emit(Draft& draft, int id) {
    while (role(id) == Role::kUniform && ir::is_view(node(id).primitive)) id = node(id).operands[0];
    if (const auto found = draft.emitted.find(id); found != draft.emitted.end())
      return found->second;
    if (role(id) != Role::kStored && role(id) != Role::kOperand) return compute(draft, id);
    draft.inputs.push_back(view_of(id));
    draft.loop.program.push_back({ir::Input{}, {}, node(id).type.dtype});
    return draft.emitted[id] = static_cast<int>(draft.loop.program.size()) - 1;
  }

  /// The same for a value that the loop goes on with. It gets the bits that a store would give it,
  /// or a maximum in one loop would equal no element in another.
  int emit_rounded(Draft& draft, int id) {
    const DType dtype = node(id).type.dtype;
    // A loop holds half types as float32 already.
    if (role(id) == Role::kInlined && is_widening(*graph_, id) && dtype == DType::kFloat32 &&
        is_half(node(node(id).operands[0]).type.dtype))
      return emit_rounded(draft, node(id).operands[0]);
    const int computed = emit(draft, id);
    if (!ir::needs_rounding(draft.loop.program[computed].primitive, dtype)) return computed;
    const int next = static_cast<int>(draft.loop.program.size());
    const auto [entry, is_new] = draft.rounded.emplace(computed, next);
    if (is_new) draft.loop.program.push_back({ir::Cast{}, {computed}, dtype});
    return entry->second;
  }

  void add_loop(const ir::Ids& members) {
    Draft draft;
    ir::Ids stored;
    for (const int id : members) {
      add_layer(draft.layers, node(id).layer);
      const auto* reduce = std::get_if<ir::Reduce>(&node(id).primitive);
      const Loop::Result result =
          reduce != nullptr
              ? Loop::Result{emit_rounded(draft, node(id).operands[0]), reduce->reducer}
              : Loop::Result{compute(draft, id), std::nullopt};
      if (role(id) != Role::kStored) continue;
      draft.loop.results.push_back(result);
      stored.push_back(id);
    }
    draft.loop.domain = node(node(members[0]).operands[0]).type.shape;
    draft.loop.order = dominant_order(draft.inputs, rank(members[0]));
    std::vector<View> outputs;
    for (const int id : stored) outputs.push_back(place_result(id, draft.loop.order));
    add_draft(std::move(draft), std::move(outputs));
  }

  /// Concat and Overwrite are copies into parts of a new buffer.
  void add_assembly(int id) {
    const Node& self = node(id);
    std::vector<View> parts;
    for (const int operand : self.operands) {
      if (role(operand) != Role::kUniform) parts.push_back(view_of(operand));
    }
    const View whole = place_result(id, dominant_order(parts, rank(id)));
    if (const auto* region = std::get_if<ir::Overwrite>(&self.primitive)) {
      written(self.operands[0], whole);
      written(self.operands[1],
              sliced(whole, region->start, region->step, node(self.operands[1]).type.shape));
      return;
    }
    const int64_t axis = std::get<ir::Concat>(self.primitive).axis;
    Ints start(rank(id), 0);
    for (const int operand : self.operands) {
      if (!homes_[operand].is_taken)
        written(operand, sliced(whole, start, Ints(rank(id), 1), node(operand).type.shape));
      start[axis] += node(operand).type.shape[axis];
    }
  }

  View arranged(int id, Layout layout) {
    if (layout == Layout::kAny || (layout == Layout::kMatrices && is_matrix(view_of(id))))
      return view_of(id);
    return dense(id, order_for(layout, rank(id)));
  }

  void add_node(int id) {
    const Node& self = node(id);
    const ir::Ids& in = self.operands;
    if (ir::is<ir::Concat, ir::Overwrite>(self.primitive)) {
      add_assembly(id);
      return;
    }
    Step step{self.primitive, {}, {}};
    step.packed_weight =
        in.size() > 1 && in[1] < graph_->input_count() && interface_->inputs[in[1]].packed;
    const Layouts layouts = backend_->layouts(self, step.packed_weight);
    step.updated_input = layouts.updated_input;
    step.inputs.reserve(in.size());
    for (size_t i = 0; i < in.size(); ++i)
      step.inputs.push_back(arranged(in[i], layouts.operands[i]));
    for (const int result : graph_->results_of(id)) {
      if (role(result) == Role::kUnused)
        step.unread_outputs.push_back(static_cast<int>(step.outputs.size()));
      views_[result] = new_buffer(node(result).type, order_for(layouts.results, rank(result)));
      step.outputs.push_back(views_[result]);
    }
    if (const auto* fused = std::get_if<ir::Fused>(&self.primitive)) {
      for (int part = 0; part < fused->body->size(); ++part)
        add_layer(step.layers, (*fused->body)[part].layer);
    }
    add_step(std::move(step));
  }

  /// Gives each output a whole temporary of its own, in a layout that the caller accepts.
  std::vector<View> isolate_outputs() {
    std::vector<View> results;
    std::vector<bool> claimed;
    for (size_t i = 0; i < graph_->outputs().size(); ++i) {
      const int id = graph_->outputs()[i];
      layer_ = node(id).layer;
      View view = role(id) == Role::kUniform ? dense(id) : view_of(id);
      const Order order = allowed(wish_for(interface_->outputs[i]), view.shape, order_of(view));
      const Buffer& buffer = schedule_.buffers[view.buffer];
      claimed.resize(schedule_.buffers.size());
      if (claimed[view.buffer] || buffer.kind != Buffer::Kind::kTemporary ||
          buffer.bytes != node(id).type.bytes() || !is_dense(view, order)) {
        view = copied(view, order);
      } else {
        claimed[view.buffer] = true;
      }
      schedule_.output_strides.push_back(dense_strides(view.shape, order));
      results.push_back(view);
    }
    return results;
  }

  /// Moves each step from `first` on to just after the last one that writes what it reads, so that
  /// an output is ready early, and the memory it came from is free.
  void advance_steps(size_t first) {
    std::vector<Step>& steps = schedule_.steps;
    if (first == steps.size()) return;
    std::vector<size_t> writer(schedule_.buffers.size());
    std::vector<std::pair<size_t, Step>> ranked;
    for (size_t index = 0; index < steps.size(); ++index) {
      size_t rank = index < first ? index : 0;
      for (const View& view : steps[index].inputs) rank = std::max(rank, writer[view.buffer]);
      for (const View& view : steps[index].outputs) writer[view.buffer] = rank;
      ranked.emplace_back(rank, std::move(steps[index]));
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<size_t, Step>::first);
    for (size_t index = 0; index < steps.size(); ++index)
      steps[index] = std::move(ranked[index].second);
  }

  /// Has each output's temporary be the caller's memory, unless an input would be lost too early.
  void deliver_outputs() {
    const size_t computed = schedule_.steps.size();
    const std::vector<View> results = isolate_outputs();
    // What replaces an input has to wait for that input's readers.
    const auto is_new = [](const Interface::Output& output) { return output.replaces < 0; };
    if (std::ranges::all_of(interface_->outputs, is_new)) advance_steps(computed);
    const int step_count = static_cast<int>(schedule_.steps.size());
    std::vector<int> last_read(schedule_.buffers.size(), -1);
    std::vector<std::pair<int, size_t>> first_write(schedule_.buffers.size(), {step_count, 0});
    for (int index = step_count - 1; index >= 0; --index) {
      const Step& step = schedule_.steps[index];
      for (const View& view : step.inputs)
        last_read[view.buffer] = std::max(last_read[view.buffer], index);
      for (size_t i = 0; i < step.outputs.size(); ++i)
        first_write[step.outputs[i].buffer] = {index, i};
    }
    for (size_t i = 0; i < results.size(); ++i) {
      View view = results[i];
      const int input = interface_->outputs[i].replaces;
      if (input < 0) {
        schedule_.buffers[view.buffer].kind = Buffer::Kind::kOutput;
        schedule_.buffers[view.buffer].place = static_cast<int64_t>(i);
        continue;
      }
      const auto [writer, output] = first_write[view.buffer];
      if (last_read[input] > writer ||
          (last_read[input] == writer && !schedule_.steps[writer].may_overwrite(output, input))) {
        layer_ = node(graph_->outputs()[i]).layer;
        view = copied(view, row_major(view.rank()));
      }
      schedule_.buffers[view.buffer] = schedule_.buffers[input];
    }
  }

  const ir::Graph* graph_;
  const Fusion* fusion_;
  const Interface* interface_;
  const Backend* backend_;
  std::vector<View> views_;
  std::vector<Wish> wishes_;
  std::vector<Home> homes_;
  int layer_ = -1;  // the one for which copies are made
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const ir::Graph& graph, const Fusion& fusion, const Interface& interface,
                       const Backend& backend) {
  return Scheduler(graph, fusion, interface, backend).run();
}

}  // namespace mxrt::compiler
