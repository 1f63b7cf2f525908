// A row that fits a device's registers can be reduced and then used, and is read only once.

#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

/// The shape of the step's reductions, or null.
const Shape* reduced_shape(const Step& step) {
  const auto& loop = std::get<Loop>(step.work);
  const auto found = std::ranges::find_if(
      loop.results, [](const auto& result) { return result.reducer.has_value(); });
  return found != loop.results.end() ? &step.outputs[found - loop.results.begin()].shape : nullptr;
}

bool reduces_short_rows(const Step& step, int64_t longest_row) {
  const auto* loop = std::get_if<Loop>(&step.work);
  const Shape* rows = loop != nullptr ? reduced_shape(step) : nullptr;
  if (rows == nullptr) return false;
  const int64_t length = element_count(loop->domain) / element_count(*rows);
  return length > 1 && length <= longest_row && merged_axes(step)[0].reduced;
}

/// One loop over rows, made of steps that follow each other.
class Rows {
 public:
  Rows(const Step& first, const std::vector<Buffer>& buffers) : buffers_(&buffers) {
    const auto& loop = std::get<Loop>(first.work);
    loop_ = {loop.domain, loop.order, {}, {}, *reduced_shape(first)};
  }

  /// Whether it can take the step, and gains from that.
  bool takes(const Step& step) const {
    constexpr size_t kMostInstructions = 192;
    constexpr size_t kMostInputs = 10;
    const auto* loop = std::get_if<Loop>(&step.work);
    if (loop == nullptr || loop_.program.size() + loop->program.size() > kMostInstructions)
      return false;
    const Shape* reduced = reduced_shape(step);
    if (loop->domain == loop_.domain ? reduced != nullptr && *reduced != loop_.rows
                                     : loop->domain != loop_.rows || reduced != nullptr)
      return false;
    // Each thread must be alone with its memory, and write it along the row.
    const auto is_fit = [&](const View& output) {
      return (*buffers_)[output.buffer].kind != Buffer::Kind::kInput && !writes(output.buffer) &&
             !reads(output.buffer) &&
             (output.shape != loop_.domain || output.strides[fastest_axis()] == 1);
    };
    size_t passed_on = 0;
    size_t inputs = inputs_.size();
    for (const View& input : step.inputs) {
      if (writes(input.buffer) && place_in(outputs_, input) < 0) return false;
      ++(writes(input.buffer) ? passed_on : inputs);
      if (place_in(inputs_, input) >= 0) --inputs;
    }
    return (passed_on > 0 || outputs_.empty()) && inputs <= kMostInputs &&
           std::ranges::all_of(step.outputs, is_fit);
  }

  void add(const Step& step) {
    const auto& loop = std::get<Loop>(step.work);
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

  /// Without the outputs that only its own steps have read.
  Step finish(const std::function<bool(int)>& is_needed) && {
    for (int64_t i = std::ssize(outputs_) - 1; i >= 0; --i) {
      if (is_needed(outputs_[i].buffer)) continue;
      outputs_.erase(outputs_.begin() + i);
      loop_.results.erase(loop_.results.begin() + i);
    }
    return {.work = std::move(loop_),
            .inputs = std::move(inputs_),
            .outputs = std::move(outputs_),
            .layers = layers_};
  }

 private:
  int64_t fastest_axis() const {
    return *std::find_if(loop_.order.rbegin(), loop_.order.rend(),
                         [&](int64_t axis) { return loop_.domain[axis] > 1; });
  }
  bool writes(int buffer) const { return std::ranges::count(outputs_, buffer, &View::buffer) > 0; }
  bool reads(int buffer) const { return std::ranges::count(inputs_, buffer, &View::buffer) > 0; }

  /// Which of the views has the same element for each place in the domain, or -1.
  int64_t place_in(const std::vector<View>& views, const View& view) const {
    const View spread = broadcast(view, loop_.domain);
    const auto found = std::ranges::find_if(views, [&](const View& other) {
      return other.buffer == view.buffer && same_positions(broadcast(other, loop_.domain), spread);
    });
    return found != views.end() ? found - views.begin() : -1;
  }

  int append(Loop::Instruction instruction) {
    loop_.program.push_back(std::move(instruction));
    return static_cast<int>(loop_.program.size()) - 1;
  }

  int read(const View& view) {
    if (const int64_t output = place_in(outputs_, view); output >= 0) {
      const int value = loop_.results[output].instruction;
      // It gets the bits that memory would have given it.
      return is_half(view.dtype) ? append({ir::Cast{}, {value}, view.dtype}) : value;
    }
    if (const int64_t input = place_in(inputs_, view); input >= 0) return loads_[input];
    inputs_.push_back(broadcast(view, loop_.domain));
    return loads_.emplace_back(append({ir::Input{}, {}, view.dtype}));
  }

  const std::vector<Buffer>* buffers_;
  Loop loop_;
  std::vector<View> inputs_, outputs_;
  /// The instruction of each input.
  ir::Ids loads_;
  ir::Ids layers_;
};

}  // namespace

void fuse_rows(Schedule& schedule, int64_t longest_row) {
  std::vector<Step>& steps = schedule.steps;
  if (longest_row == 0 || steps.size() < 2) return;
  std::vector<size_t> last_reader(schedule.buffers.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const View& input : steps[index].inputs) last_reader[input.buffer] = index;
  }
  std::vector<Step> fused;
  for (size_t first = 0; first < steps.size();) {
    size_t end = first;
    std::optional<Rows> rows;
    if (reduces_short_rows(steps[first], longest_row)) rows.emplace(steps[first], schedule.buffers);
    while (rows && end < steps.size() && rows->takes(steps[end])) rows->add(steps[end++]);
    const auto is_needed = [&](int buffer) {
      return schedule.buffers[buffer].kind != Buffer::Kind::kTemporary ||
             last_reader[buffer] >= end;
    };
    fused.push_back(rows && end > first + 1 ? std::move(*rows).finish(is_needed)
                                            : std::move(steps[first]));
    first = std::max(end, first + 1);
  }
  steps = std::move(fused);
}

}  // namespace mxrt::compiler
