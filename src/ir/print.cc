#include "ir/print.h"

#include <array>

namespace mxrt::ir {
namespace {

constexpr auto kFunctionNames = std::to_array<std::string_view>({
#define UNARY(name, ...) #name,
#define BINARY(name, ...) #name,
#define TERNARY(name, ...) #name,
#include "ir/elementwise.def"
});

// clang-format off
constexpr auto kKindNames = std::to_array<std::string_view>({
    "input", "constant", "argument", "iota", "random", "elementwise", "cast", "reshape",
    "transpose", "broadcast", "slice", "overwrite", "concat", "reduce", "arg reduce", "arg sort",
    "scan", "gather", "scatter", "matmul", "convolution", "convolution data gradient",
    "convolution weight gradient", "pool", "pool gradient", "recurrence", "recurrence gradient",
    "attention", "attention gradient", "result", "fused", "host", "custom gradient", "mark"});
// clang-format on
static_assert(kKindNames.size() == std::variant_size_v<Primitive>);

std::string unless_all(int64_t usual, std::string_view name, const Ints& entries) {
  return entries == Ints(entries.size(), usual) ? "" : join_text(" ", name, "=", entries);
}

std::string fields_of(const Window& window) {
  return join_text(" kernel=", window.size, unless_all(1, "stride", window.stride),
                   unless_all(1, "dilation", window.dilation),
                   unless_all(0, "padding", window.padding));
}

std::string fields_of(const Primitive& primitive) {
  return match_kind(
      primitive, [](const Constant& p) { return join_text(" ", p.number); },
      [](const Argument& p) { return join_text(" ", p.slot); },
      [](const Result& p) { return join_text(" ", p.index); },
      [](const Transpose& p) { return join_text(" order=", p.order); },
      [](const Concat& p) { return join_text(" axis=", p.axis); },
      [](const OneOf<Slice, Overwrite> auto& p) {
        return join_text(" start=", p.start, unless_all(1, "step", p.step));
      },
      [](const ArgReduce& p) { return join_text(" ", name_of(p.reducer)); },
      [](const Pooling auto& p) { return join_text(" ", name_of(p.reducer), fields_of(p.window)); },
      [](const Convolving auto& p) {
        return fields_of(p.window) + (p.groups > 1 ? join_text(" groups=", p.groups) : "");
      },
      [](const Recurring auto& p) {
        return join_text(" ",
                         std::array{"relu", "tanh", "lstm", "gru"}[static_cast<size_t>(p.cell)]);
      },
      [](const Attention& p) {
        return join_text(p.causal ? " causal" : "", " scale=", p.scale, " dropout=", p.dropout);
      },
      [](const auto&) { return std::string(); });
}

}  // namespace

std::string_view name_of(Reducer reducer) {
  return std::array{"sum", "product", "max", "min"}.at(static_cast<size_t>(reducer));
}

std::string_view name_of(const Primitive& primitive) {
  if (const auto* elementwise = std::get_if<Elementwise>(&primitive))
    return kFunctionNames.at(static_cast<size_t>(elementwise->fn));
  const auto* reduce = std::get_if<Reduce>(&primitive);
  return reduce != nullptr ? name_of(reduce->reducer) : kKindNames[primitive.index()];
}

std::string describe(const Primitive& primitive) {
  std::string text = join_text(name_of(core_of(primitive)), fields_of(core_of(primitive)));
  const auto* fused = std::get_if<Fused>(&primitive);
  for (int id = 0; fused != nullptr && id < fused->body->size(); ++id) {
    const Primitive& part = (*fused->body)[id].primitive;
    if (is<Elementwise>(part)) text += join_text(", ", name_of(part));
  }
  return text;
}

std::string describe(const TensorType& type) { return join_text(type.dtype, type.shape); }

std::string describe(const Graph& graph, const Layers* layers) {
  const auto listed = [](const Ids& ids) {
    std::string text;
    for (const int id : ids) text += join_text(" %", id);
    return text;
  };
  const std::vector<int> uses = count_uses(graph);
  std::string text;
  for (int id = 0; id < graph.size(); ++id) {
    if (uses[id] == 0) continue;
    const auto& [primitive, operands, type, layer] = graph[id];
    text += join_text("  %", id, " = ", describe(primitive), listed(operands));
    if (!has_several_results(primitive)) text += " : " + describe(type);
    text += layers != nullptr && layer >= 0 ? join_text("  # ", (*layers)[layer], "\n") : "\n";
  }
  return join_text(text, "  return", listed(graph.outputs()), "\n");
}

}  // namespace mxrt::ir
