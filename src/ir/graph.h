#pragma once

#include "ir/primitive.h"

namespace mxrt::ir {

using Ids = InlineVector<int, 4>;

struct Node {
  Primitive primitive;
  Ids operands;
  TensorType type;
  /// Which of its function's layers it came from, or -1. Equal nodes may differ in it.
  int layer = -1;

  bool operator==(const Node& other) const {
    return operands == other.operands && type == other.type && primitive == other.primitive;
  }
  size_t hash() const;
};

/// Nodes in an order that can be run. The inputs come first. A node with several results is
/// followed by a Result node for each, used or not.
class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;

  Value add_input(TensorType type);
  Value add(Primitive primitive, const Values& operands, TensorType type);
  Values add_several(Primitive primitive, const Values& operands,
                     const std::vector<TensorType>& types);
  /// Adds a node like one of `source`, on other operands.
  Value add_copy(const Graph& source, int id, const Values& operands);
  void add_output(Value value) { outputs_.push_back(value.id()); }
  /// For the nodes that are added from now on.
  void set_layer(int layer) { layer_ = layer; }
  int layer() const { return layer_; }
  /// Each Random node draws from a stream of its own.
  int new_random_stream() { return random_streams_++; }

  const Node& operator[](int id) const { return blocks_[id >> kBlockBits][id & (kBlock - 1)]; }
  Value value(int id) { return {this, id}; }
  Values values(const Ids& ids);
  /// The node itself, or its Result nodes.
  Ids results_of(int id) const;
  int size() const { return size_; }
  int input_count() const { return input_count_; }
  int random_streams() const { return random_streams_; }
  const Ids& outputs() const { return outputs_; }

  template <class Predicate>
  bool any_node(const Predicate& predicate) const {
    for (int id = input_count_; id < size_; ++id) {
      if (predicate((*this)[id].primitive)) return true;
    }
    return false;
  }

  bool operator==(const Graph& other) const {
    return blocks_ == other.blocks_ && outputs_ == other.outputs_;
  }
  size_t hash() const;

 private:
  static constexpr int kBlockBits = 4;
  static constexpr int kBlock = 1 << kBlockBits;

  std::vector<Node>& next_block();

  /// None ever moves, so that references to a Value's shape stay valid.
  std::vector<std::vector<Node>> blocks_;
  Ids outputs_;
  int size_ = 0;
  int input_count_ = 0;
  int random_streams_ = 0;
  int layer_ = -1;
};

inline const Node& node_of(Value value) { return value.graph()[value.id()]; }
size_t hash_of(const Primitive& primitive);
Ids ids_of(const Values& values);
Ids id_range(int begin, int end);
/// For a Fused node, its product. For any other, its own primitive.
const Primitive& core_of(const Primitive& primitive);
const Primitive& core_of(Primitive&&) = delete;

/// How often each node is an operand or an output, counting only nodes that an output needs.
std::vector<int> count_uses(const Graph& graph);
/// For each node that is used just once, and not as an output, the node that reads it. Else -1.
std::vector<int> sole_readers(const Graph& graph);
/// The roots and all they depend on, in order, without looking past the nodes that are `leaf`.
Ids ancestors(const Graph& graph, const Ids& roots, const std::function<bool(int)>& leaf);

/// Copies nodes to another graph, and knows what stands for each there.
class Copier {
 public:
  Copier(const Graph& source, Graph& target)
      : source_(&source), target_(&target), copies_(source.size()) {}

  Graph& graph() const { return *target_; }
  /// Absent until the node has been bound or copied.
  Value operator[](int id) const { return copies_[id]; }
  Values operands(int id) const;
  void bind(int id, Value value) { copies_[id] = value; }
  /// Has a new input stand for each.
  void add_inputs(const Ids& ids);
  /// A copy of the node, whose operands must be there. It is not bound.
  Value copy(int id) const { return target_->add_copy(*source_, id, operands(id)); }
  /// Copies what the roots need and do not find bound.
  Values provide(const Ids& roots);

 private:
  const Graph* source_;
  Graph* target_;
  Values copies_;
};

/// Computes the outputs of `source` in the graph `target`.
Values inline_graph(const Graph& source, const Values& inputs, Graph& target);
/// The graph that computes `roots` from `leaves`, which become its inputs.
Graph extract(const Graph& source, const Ids& leaves, const Ids& roots);

/// Builds the replacement for node `id`. It may give none if the node's readers do not ask.
using Rewriter = std::function<Value(const Copier& to, int id)>;
/// A graph with the same inputs and outputs, made by calling `rewriter` for each node in use.
Graph rewrite(const Graph& source, const Rewriter& rewriter);

}  // namespace mxrt::ir
