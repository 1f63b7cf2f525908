#include "ir/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/graph.h"

namespace mxrt::ir {
namespace {

struct Bounds {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

/// Past this, a double skips integers, and int64 arithmetic may soon wrap.
Bounds if_exact(std::initializer_list<double> extremes) {
  const auto is_exact = [](double number) { return std::abs(number) < 0x1p53; };
  if (!std::ranges::all_of(extremes, is_exact)) return {};
  return {std::min(extremes), std::max(extremes)};
}

Bounds of_function(Fn fn, Bounds a, Bounds b) {
  if (fn == Fn::minimum) return {std::min(a.least, b.least), std::min(a.most, b.most)};
  if (fn == Fn::maximum) return {std::max(a.least, b.least), std::max(a.most, b.most)};
  if (fn == Fn::mod && b.least > 0) return {0, b.most - 1};
  if (fn == Fn::add) return if_exact({a.least + b.least, a.most + b.most});
  if (fn == Fn::subtract) return if_exact({a.least - b.most, a.most - b.least});
  if (fn != Fn::multiply) return {};
  return if_exact({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
}

/// `budget` is how many more nodes may be visited.
Bounds bounds_of(const Graph& graph, int id, int& budget) {
  const Node& node = graph[id];
  if (node.type.dtype != DType::kInt64 || budget-- <= 0) return {};
  const auto operand = [&](size_t index) { return bounds_of(graph, node.operands[index], budget); };
  const auto below = [](int64_t size) { return Bounds{0, static_cast<double>(size - 1)}; };
  if (const auto* constant = std::get_if<Constant>(&node.primitive))
    return if_exact({constant->number});
  if (is<Iota>(node.primitive)) return below(node.type.size());
  if (is<ArgSort, ArgReduce>(node.primitive)) return below(graph[node.operands[0]].type.shape[1]);
  if (is_view(node.primitive) || is<CustomGradient, Gather>(node.primitive)) return operand(0);
  const auto* elementwise = std::get_if<Elementwise>(&node.primitive);
  if (elementwise == nullptr || node.operands.size() != 2) return {};
  // The second comes first, since it is mostly the constant of a clamp.
  const Bounds second = operand(1);
  return of_function(elementwise->fn, operand(0), second);
}

}  // namespace

bool is_in_range(Value indices, int64_t size) {
  int budget = 64;
  const auto [least, most] = bounds_of(indices.graph(), indices.id(), budget);
  return least >= 0 && most < static_cast<double>(size);
}

}  // namespace mxrt::ir
