#include "compiler/schedule/step.h"

#include <atomic>
#include <utility>

namespace mxrt::compiler {

bool Loop::draws() const {
  return std::ranges::any_of(program,
                             [](const auto& one) { return ir::is<ir::Random>(one.primitive); });
}

bool Step::may_overwrite(size_t output, int buffer) const {
  const auto* loop = std::get_if<Loop>(&work);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].buffer != buffer) continue;
    const bool in_step = loop != nullptr ? !loop->results[output].reducer : i == updated_input;
    if (!in_step || !same_positions(inputs[i], outputs[output])) return false;
  }
  return true;
}

std::vector<Step> Step::parts() const {
  const auto is_input = [](const Loop::Instruction& one) {
    return ir::is<ir::Input>(one.primitive);
  };
  std::vector<Step> all;
  auto input = inputs.begin();
  auto output = outputs.begin();
  for (const Loop& loop : std::get<Loops>(work)) {
    const auto first_input =
        std::exchange(input, input + std::ranges::count_if(loop.program, is_input));
    const auto first_output = std::exchange(output, output + std::ssize(loop.results));
    all.push_back({loop, {first_input, input}, {first_output, output}});
  }
  return all;
}

std::vector<const View*> Step::operands() const {
  std::vector<const View*> all;
  for (const View& view : inputs) all.push_back(&view);
  for (const View& view : outputs) all.push_back(&view);
  return all;
}

std::string_view kind_of(const ir::Primitive& primitive) {
  if (ir::is<ir::MatMul>(primitive)) return "matmul";
  if (ir::is<ir::Convolution>(primitive)) return "convolution";
  if (ir::is<ir::ConvolutionDataGradient>(primitive)) return "convolution data gradient";
  if (ir::is<ir::ConvolutionWeightGradient>(primitive)) return "convolution weight gradient";
  if (ir::is<ir::Pool, ir::PoolGradient>(primitive)) return "pooling";
  if (ir::is<ir::Attention, ir::AttentionGradient>(primitive)) return "attention";
  if (ir::is<ir::Recurrence, ir::RecurrenceGradient>(primitive)) return "recurrent layer";
  if (ir::is<ir::Gather, ir::Scatter>(primitive)) return "indexing";
  if (ir::is<ir::ArgReduce, ir::ArgSort>(primitive)) return "ordering";
  return ir::is<ir::Random>(primitive) ? "random" : "other";
}

std::string_view kind_of(const Step& step) {
  if (const auto* loop = std::get_if<Loop>(&step.work)) return loop->is_copy() ? "copy" : "loop";
  return std::holds_alternative<Loops>(step.work) ? "loops" : kind_of(step.primitive());
}

bool Schedule::copies_onto_itself(const Step& step) const {
  const auto* loop = std::get_if<Loop>(&step.work);
  return loop != nullptr && loop->is_copy() && same_positions(step.inputs[0], step.outputs[0]) &&
         buffers[step.inputs[0].buffer].same_memory(buffers[step.outputs[0].buffer]);
}

void add_layer(ir::Ids& layers, int layer) {
  const auto* place = std::ranges::lower_bound(layers, layer);
  if (layer >= 0 && (place == layers.end() || *place != layer)) layers.insert(place, layer);
}

std::string list_layers(const ir::Layers& names, const ir::Ids& layers) {
  std::string text;
  for (const int layer : layers) text += join_text(text.empty() ? "" : ", ", names[layer]);
  return text;
}

std::vector<LoopAxis> merged_axes(const Step& step) {
  const auto& loop = std::get<Loop>(step.work);
  std::vector<const View*> operands = step.operands();
  View positions;
  if (loop.draws()) {
    positions = {.shape = loop.domain, .strides = row_major_strides(loop.domain)};
    operands.push_back(&positions);
  }
  std::vector<LoopAxis> axes;
  for (auto index = loop.order.rbegin(); index != loop.order.rend(); ++index) {
    LoopAxis axis{loop.domain[*index], {}, loop.rows && (*loop.rows)[*index] == 1};
    if (axis.size == 1) continue;
    bool continues = !axes.empty() && (!loop.rows || axes.back().reduced == axis.reduced);
    for (size_t i = 0; i < operands.size(); ++i) {
      const bool reduced = operands[i]->shape[*index] == 1;
      axis.reduced |= reduced;
      axis.strides.push_back(reduced ? 0 : operands[i]->strides[*index]);
      continues = continues && axis.strides[i] == axes.back().strides[i] * axes.back().size;
    }
    if (continues) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(std::move(axis));
    }
  }
  return axes;
}

uint64_t new_parameter_number() {
  static std::atomic<uint64_t> latest = 0;
  return ++latest;
}

Step copy_step(const View& from, const View& to) {
  return {Loop{to.shape, order_of(to), {{ir::Input{}, {}, to.dtype}}, {{0, std::nullopt}}},
          {from},
          {to}};
}

}  // namespace mxrt::compiler
