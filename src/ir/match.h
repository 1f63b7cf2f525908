#pragma once

// Patterns over the nodes of a graph. A pattern is a predicate of a graph and an id, and these
// functions build one from those of the operands:
//
//   int x = -1;
//   if (call(Fn::maximum, bind(x), number(0))(graph, id)) ...

#include <optional>

#include "ir/graph.h"

namespace mxrt::ir::match {

constexpr auto kAny = [](const Graph& /*graph*/, int /*id*/) { return true; };

inline auto exactly(int wanted) {
  return [=](const Graph& /*graph*/, int id) { return id == wanted; };
}

/// Sets `found` to the node that matches, even if the pattern around it then fails.
template <class Pattern = decltype(kAny)>
auto bind(int& found, Pattern pattern = kAny) {
  return [&found, pattern](const Graph& graph, int id) {
    if (!pattern(graph, id)) return false;
    found = id;
    return true;
  };
}

auto all(auto... patterns) {
  return [=](const Graph& graph, int id) { return (patterns(graph, id) && ...); };
}

auto either(auto... patterns) {
  return [=](const Graph& graph, int id) { return (patterns(graph, id) || ...); };
}

/// A node whose first operands match.
auto reading(auto... operands) {
  return [=](const Graph& graph, int id) {
    [[maybe_unused]] const int* next = graph[id].operands.begin();
    return graph[id].operands.size() >= sizeof...(operands) && (operands(graph, *next++) && ...);
  };
}

/// A primitive of one of these kinds.
template <class... Kinds>
auto node(auto... operands) {
  return all([](const Graph& graph, int id) { return is<Kinds...>(graph[id].primitive); },
             reading(operands...));
}

/// This very primitive.
template <class Kind>
auto equal_to(Kind primitive, auto... operands) {
  const auto is_equal = [=](const Graph& graph, int id) {
    const auto* found = std::get_if<Kind>(&graph[id].primitive);
    return found != nullptr && *found == primitive;
  };
  return all(is_equal, reading(operands...));
}

auto call(Fn fn, auto... operands) { return equal_to(Elementwise{fn}, operands...); }
auto marked(Idiom idiom, auto... inputs) { return equal_to(Mark{idiom}, kAny, inputs...); }

/// Goes from each node that matches `passed` to its first operand, and then tries `pattern`.
auto past(auto passed, auto pattern) {
  return [=](const Graph& graph, int id) {
    while (passed(graph, id)) id = graph[id].operands[0];
    return pattern(graph, id);
  };
}

constexpr auto kView = [](const Graph& graph, int id) { return is_view(graph[id].primitive); };

/// Where `past` would stop.
int behind(auto passed, const Graph& graph, int id) {
  past(passed, bind(id))(graph, id);
  return id;
}

/// The constant that the node holds everywhere, if it does.
inline std::optional<double> number_in(const Graph& graph, int id) {
  const auto* constant = std::get_if<Constant>(&graph[behind(kView, graph, id)].primitive);
  return constant != nullptr ? std::optional(constant->number) : std::nullopt;
}

inline auto number(double wanted) { return past(kView, equal_to(Constant{wanted})); }

inline auto positive_number(double& found) {
  return [&found](const Graph& graph, int id) {
    found = number_in(graph, id).value_or(0);
    return found > 0;
  };
}

/// A node that has one number for each place on the axis. `source` holds them, or one for all.
inline auto varying_only_along(int64_t axis, int& source) {
  const auto is_vector = [=](const Graph& graph, int id) {
    const TensorType& type = graph[id].type;
    return type.size() == type.shape[axis];
  };
  return past(node<Broadcast>(), bind(source, is_vector));
}

bool matches(auto pattern, Value value) { return pattern(value.graph(), value.id()); }

}  // namespace mxrt::ir::match
