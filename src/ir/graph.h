#pragma once

#include <deque>
#include <unordered_map>

#include "ir/primitive.h"

namespace mxrt::ir {

using Ids = std::vector<int>;

struct Node {
  Primitive primitive;
  Ids operands;
  TensorType type;

  bool operator==(const Node&) const = default;
  size_t hash() const;
};

/// Nodes in an order that can be run, each with one result. The inputs come first.
class Graph {
 public:
  Value add_input(TensorType type);
  Value add(Primitive primitive, const Values& operands, TensorType type);
  void add_output(Value value) { outputs_.push_back(value.id()); }
  /// Each Random node draws from a stream of its own.
  int new_random_stream() { return random_streams_++; }

  const Node& operator[](int id) const { return nodes_[id]; }
  Value value(int id) { return {this, id}; }
  Values values(const Ids& ids);
  int size() const { return static_cast<int>(nodes_.size()); }
  int input_count() const { return input_count_; }
  int random_streams() const { return random_streams_; }
  const Ids& outputs() const { return outputs_; }

  bool operator==(const Graph&) const = default;

 private:
  std::deque<Node> nodes_;  // a deque, so that references to a Value's shape stay valid
  Ids outputs_;
  int input_count_ = 0;
  int random_streams_ = 0;
};

inline const Node& node_of(Value value) { return value.graph()[value.id()]; }
Ids ids_of(const Values& values);

/// How often each node is an operand or an output, counting only nodes that an output needs.
std::vector<int> count_uses(const Graph& graph);

/// The roots and all they depend on, in order, without looking past the nodes that are `leaf`.
Ids ancestors(const Graph& graph, const Ids& roots, const std::function<bool(int)>& leaf);

/// Computes `roots` of `source` again in `target`. Nodes in `bound` have their value there already.
Values replay(const Graph& source, const Ids& roots, std::unordered_map<int, Value> bound,
              Graph& target);

/// The graph that computes `roots` from `leaves`, which become its inputs.
Graph extract(const Graph& source, const Ids& leaves, const Ids& roots);

/// Builds the replacement for node `id` of the old graph, given its operands in the new one.
using Rewriter = std::function<Value(Graph& target, int id, const Values& operands)>;
/// A graph with the same inputs and outputs, made by calling `rewriter` for each node in use.
Graph rewrite(const Graph& source, const Rewriter& rewriter);

}  // namespace mxrt::ir
