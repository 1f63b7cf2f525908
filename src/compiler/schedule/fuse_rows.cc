// Loops that go on with the results of their reductions. A row is what one result is reduced from.

#include <map>

#include "compiler/passes.h"
#include "compiler/schedule/hazards.h"

namespace mxrt::compiler {
namespace {

constexpr size_t kMostInstructions = 192;

/// The shape of the step's reductions, or null.
const Shape* reduced_shape(const Step& step) {
  const auto* loop = std::get_if<Loop>(&step.work);
  if (loop == nullptr) return nullptr;
  if (loop->rows) return &*loop->rows;
  const auto found = std::ranges::find_if(
      loop->results, [](const auto& result) { return result.reducer.has_value(); });
  return found != loop->results.end() ? &step.outputs[found - loop->results.begin()].shape
                                      : nullptr;
}

/// 0 for a step that reduces nothing.
int64_t row_length(const Step& step) {
  const Shape* rows = reduced_shape(step);
  if (rows == nullptr || element_count(*rows) == 0) return 0;
  return element_count(std::get<Loop>(step.work).domain) / element_count(*rows);
}

/// One loop, made of a reducing step and later ones over its domain or over its rows.
class Rows {
 public:
  Rows(const Step& first, const std::vector<Buffer>& buffers) : buffers_(&buffers) {
    const auto& loop = std::get<Loop>(first.work);
    loop_ = {loop.domain, loop.order, {}, {}, *reduced_shape(first), loop.holds_rows};
    add(first);
  }

  /// Whether each thread would still be alone with its memory.
  bool can_add(const Step& step) const {
    const auto* loop = std::get_if<Loop>(&step.work);
    if (loop == nullptr || loop_.program.size() + loop->program.size() > kMostInstructions)
      return false;
    const Shape* reduced = reduced_shape(step);
    if (loop->domain == loop_.domain
            ? reduced != nullptr && *reduced != loop_.rows
            : loop->domain != loop_.rows || reduced != nullptr || loop->draws())
      return false;
    const auto is_at_hand = [&](const View& input) {
      return !writes(input) || place_in(outputs_, input) >= 0;
    };
    // A row's result is stored last, and so may replace what only that row has read.
    const auto is_free = [&](const View& output) {
      const auto is_spared = [&](const View& input) {
        return !is_shared(input, output) ||
               (output.shape == loop_.rows && same_positions(input, spread(output)));
      };
      return !writes(output) && std::ranges::all_of(inputs_, is_spared);
    };
    return std::ranges::all_of(step.inputs, is_at_hand) &&
           std::ranges::all_of(step.outputs, is_free);
  }

  /// For a step that can be added: whether that saves a pass, and leaves enough registers.
  bool gains_from(const Step& step) const {
    constexpr int64_t kMostInputs = 10;
    const auto is_new = [&](const View& input) {
      return !writes(input) && place_in(inputs_, input) < 0;
    };
    return std::ranges::any_of(step.inputs, [&](const View& input) { return writes(input); }) &&
           std::ssize(inputs_) + std::ranges::count_if(step.inputs, is_new) <= kMostInputs &&
           writes_along_rows(step);
  }

  bool writes_along_rows(const Step& step) const {
    const int64_t fastest = *std::find_if(loop_.order.rbegin(), loop_.order.rend(),
                                          [&](int64_t axis) { return loop_.domain[axis] > 1; });
    return std::ranges::all_of(step.outputs, [&](const View& output) {
      return (*buffers_)[output.buffer].kind != Buffer::Kind::kInput &&
             (output.shape != loop_.domain || output.strides[fastest] == 1);
    });
  }

  void add(const Step& step) {
    const auto& loop = std::get<Loop>(step.work);
    loop_.holds_rows |= !outputs_.empty() && loop.domain == loop_.domain;
    ir::Ids renamed;
    auto input = step.inputs.begin();
    for (Loop::Instruction instruction : loop.program) {
      for (int& operand : instruction.operands) operand = renamed[operand];
      renamed.push_back(ir::is<ir::Input>(instruction.primitive) ? read(*input++)
                                                                 : append(std::move(instruction)));
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const auto& [instruction, reducer] = loop.results[i];
      const int value = renamed[instruction];
      loop_.results.push_back(
          {reducer ? append({ir::Reduce{*reducer}, {value}, step.outputs[i].dtype}) : value,
           std::nullopt});
      outputs_.push_back(step.outputs[i]);
    }
    for (const int layer : step.layers) add_layer(layers_, layer);
  }

  bool holds_rows() const { return loop_.holds_rows; }

  Step finish() && {
    return {.work = std::move(loop_),
            .inputs = std::move(inputs_),
            .outputs = std::move(outputs_),
            .layers = layers_};
  }

 private:
  View spread(const View& view) const { return broadcast(view, loop_.domain); }
  bool is_shared(const View& a, const View& b) const {
    return memory_of(a, *buffers_) == memory_of(b, *buffers_);
  }
  bool writes(const View& view) const {
    return std::ranges::any_of(outputs_, [&](const View& own) { return is_shared(own, view); });
  }

  /// Which of the views has the same element for each place in the domain, or -1.
  int64_t place_in(const std::vector<View>& views, const View& view) const {
    const auto found = std::ranges::find_if(views, [&](const View& other) {
      return other.buffer == view.buffer && same_positions(spread(other), spread(view));
    });
    return found != views.end() ? found - views.begin() : -1;
  }

  /// What two of the steps compute is held once.
  int append(Loop::Instruction instruction) {
    auto& program = loop_.program;
    const auto place = ir::is<ir::Input>(instruction.primitive)
                           ? std::ssize(program)
                           : std::ranges::find(program, instruction) - program.begin();
    if (place == std::ssize(program)) program.push_back(std::move(instruction));
    return static_cast<int>(place);
  }

  int read(const View& view) {
    if (const int64_t output = place_in(outputs_, view); output >= 0) {
      const int value = loop_.results[output].instruction;
      // It gets the bits that memory would have given it.
      return is_half(view.dtype) ? append({ir::Cast{}, {value}, view.dtype}) : value;
    }
    if (const int64_t input = place_in(inputs_, view); input >= 0) return loads_[input];
    inputs_.push_back(spread(view));
    return loads_.emplace_back(append({ir::Input{}, {}, view.dtype}));
  }

  const std::vector<Buffer>* buffers_;
  Loop loop_;
  std::vector<View> inputs_, outputs_;
  /// The instruction of each input.
  ir::Ids loads_;
  ir::Ids layers_;
};

/// A row that fits a device's registers is read only once.
void hold_short_rows(Schedule& schedule, int64_t longest_row) {
  std::vector<Step>& steps = schedule.steps;
  std::vector<Step> fused;
  for (size_t first = 0; first < steps.size();) {
    size_t end = first + 1;
    std::optional<Rows> rows;
    const int64_t length = row_length(steps[first]);
    if (length > 1 && length <= longest_row && merged_axes(steps[first])[0].reduced) {
      rows.emplace(steps[first], schedule.buffers);
      while (rows->writes_along_rows(steps[first]) && end < steps.size() &&
             rows->can_add(steps[end]) && rows->gains_from(steps[end]))
        rows->add(steps[end++]);
    }
    const bool is_held = rows && rows->holds_rows();
    fused.push_back(is_held ? std::move(*rows).finish() : std::move(steps[first]));
    first = is_held ? end : first + 1;
  }
  steps = std::move(fused);
}

Shape squeezed(Shape shape) {
  erase(shape, 1);
  return shape;
}

/// The same elementwise step, over a domain that differs only in axes of size 1.
Step over(Step step, const Shape& domain) {
  auto& loop = std::get<Loop>(step.work);
  loop.domain = domain;
  for (auto* views : {&step.inputs, &step.outputs}) {
    for (View& view : *views) view = reshaped(view, domain).value();
  }
  return step;
}

/// Work on the results of a reduction moves up into it, for the threads that end with them.
void join_tails(Schedule& schedule) {
  Hazards hazards(schedule.buffers);
  std::vector<Step> steps;
  std::map<Shape, int> latest_reduction;
  const auto find_host = [&](const Step& step) {
    const auto* loop = std::get_if<Loop>(&step.work);
    if (loop == nullptr || reduced_shape(step) != nullptr || schedule.copies_onto_itself(step))
      return -1;
    const auto found = latest_reduction.find(squeezed(loop->domain));
    return found != latest_reduction.end() && found->second >= hazards.last_conflict(step)
               ? found->second
               : -1;
  };
  for (Step& step : schedule.steps) {
    if (const int host = find_host(step); host >= 0) {
      Rows rows(steps[host], schedule.buffers);
      if (const Step tail = over(step, *reduced_shape(steps[host])); rows.can_add(tail)) {
        rows.add(tail);
        steps[host] = std::move(rows).finish();
        hazards.add(step, host);
        continue;
      }
    }
    const int place = static_cast<int>(steps.size());
    hazards.add(step, place);
    if (row_length(step) > 1) latest_reduction[squeezed(*reduced_shape(step))] = place;
    steps.push_back(std::move(step));
  }
  schedule.steps = std::move(steps);
}

/// These are what only the steps that are now one have read.
void drop_unread_outputs(Schedule& schedule) {
  std::vector<bool> is_read(schedule.buffers.size());
  for (const Step& step : schedule.steps) {
    for (const View& input : step.inputs) is_read[input.buffer] = true;
  }
  for (Step& step : schedule.steps) {
    auto* loop = std::get_if<Loop>(&step.work);
    for (int64_t i = std::ssize(step.outputs) - 1; loop != nullptr && loop->rows && i >= 0; --i) {
      const int buffer = step.outputs[i].buffer;
      if (is_read[buffer] || schedule.buffers[buffer].kind != Buffer::Kind::kTemporary) continue;
      step.outputs.erase(step.outputs.begin() + i);
      loop->results.erase(loop->results.begin() + i);
    }
  }
  std::erase_if(schedule.steps, [](const Step& step) { return step.outputs.empty(); });
}

}  // namespace

void fuse_rows(Schedule& schedule, int64_t longest_row) {
  if (longest_row == 0 || schedule.steps.size() < 2) return;
  hold_short_rows(schedule, longest_row);
  join_tails(schedule);
  drop_unread_outputs(schedule);
}

}  // namespace mxrt::compiler
