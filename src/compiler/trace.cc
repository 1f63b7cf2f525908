#include "compiler/trace.h"

#include <array>
#include <iostream>
#include <utility>

#include "base/environment.h"
#include "ir/print.h"

namespace mxrt::compiler {
namespace {

/// Empty, "plans" or "passes".
const std::string& wish() {
  static const std::string kWish(environment_text("MXRT_PRINT"));
  require(kWish.empty() || kWish == "plans" || kWish == "passes",
          "MXRT_PRINT must be 'plans' or 'passes', not '", kWish, "'");
  return kWish;
}

/// Since the last plan.
thread_local std::string last_graph;

void append(std::string& list, std::string_view item) {
  list += join_text(list.empty() ? "" : ", ", item);
}

std::string describe(const std::vector<View>& views, const std::vector<Buffer>& buffers) {
  std::string text;
  for (const View& view : views) {
    const Buffer& buffer = buffers[view.buffer];
    const char* kind = std::array{"in", "out", "t"}[static_cast<size_t>(buffer.kind)];
    const char* layout = is_dense(view, row_major(view.rank())) ? ""
                         : view.rank() > 2 && is_dense(view, channels_last(view.rank()))
                             ? " channels-last"
                         : footprint(view) < view.size() ? " broadcast"
                                                         : " strided";
    append(text,
           join_text(kind, buffer.kind == Buffer::Kind::kTemporary ? view.buffer : buffer.place,
                     " ", ir::describe(TensorType{view.shape, view.dtype}), layout));
  }
  return text;
}

std::string describe_work(const Step& step) {
  if (const auto* loops = std::get_if<Loops>(&step.work))
    return join_text(loops->size(), " times ", describe_work({loops->front(), {}, {}}));
  const auto* loop = std::get_if<Loop>(&step.work);
  if (loop == nullptr) return ir::describe(std::get<ir::Primitive>(step.work));
  std::string text;
  for (const Loop::Instruction& instruction : loop->program) {
    if (!instruction.operands.empty() || ir::is<ir::Random>(instruction.primitive))
      append(text, ir::name_of(instruction.primitive));
  }
  for (const Loop::Result& result : loop->results) {
    if (result.reducer) append(text, ir::name_of(*result.reducer));
  }
  return join_text(kind_of(step), loop->rows ? " over rows" : "", text.empty() ? "" : " of ", text);
}

}  // namespace

std::string describe(const Schedule& schedule, const Kernels& kernels, const ir::Layers* layers) {
  std::string text;
  for (size_t index = 0; index < kernels.size(); ++index) {
    const Step& step = schedule.steps[index];
    if (schedule.copies_onto_itself(step)) continue;
    const std::string_view method = kernels[index]->method;
    const std::string names = layers != nullptr ? list_layers(*layers, step.layers) : "";
    text += join_text("  ", describe_work(step), method.empty() ? "" : ", by ", method,
                      step.packed_weight ? ", packed" : "", names.empty() ? "" : "  # ", names,
                      "\n    ", describe(step.inputs, schedule.buffers), " -> ",
                      describe(step.outputs, schedule.buffers), "\n");
  }
  return text;
}

void Trace::after(std::string_view pass) {
  if (options_->report_pass == nullptr) return;
  const std::chrono::duration<double, std::micro> length = Clock::now() - start_;
  options_->report_pass(pass, length.count());
  start_ = Clock::now();
}

void Trace::after(std::string_view pass, const ir::Graph& graph) {
  after(pass);
  if (wish() != "passes" || names_->graph.empty()) return;
  const std::string text = ir::describe(graph, names_->layers.get());
  if (std::exchange(last_graph, text) != text)
    std::cerr << join_text("after '", pass, "', ", names_->graph, ":\n", text);
}

void Trace::after(std::string_view pass, const Schedule& schedule, const Kernels& kernels) {
  after(pass);
  if (wish().empty() || names_->graph.empty()) return;
  last_graph.clear();
  std::cerr << join_text("plan for ", names_->graph, ", with ", schedule.workspace_bytes,
                         " bytes of workspace:\n",
                         describe(schedule, kernels, names_->layers.get()));
}

}  // namespace mxrt::compiler
