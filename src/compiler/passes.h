#pragma once

// The passes from a graph to a schedule, in the order in which Plan applies them.

#include "compiler/backend.h"

namespace mxrt::compiler {

/// Puts an Attention node where a graph spells one out, or returns null if it cannot have any.
/// This pass and the next come before differentiation.
std::optional<ir::Graph> find_attention(const ir::Graph& graph);
/// Moves max pooling ahead of the activation before it, or returns null if there is none such.
std::optional<ir::Graph> pool_first(const ir::Graph& graph);

/// For a backward graph. Where a half-precision product or sum is an output as float32, as a
/// parameter's gradient is in mixed precision, it is written so at once and never rounded.
ir::Graph widen_sums(const ir::Graph& graph);

/// Replaces each heavy node that `keep` declines by its decomposition.
ir::Graph decompose_unless(const ir::Graph& graph,
                           const std::function<bool(const ir::Node&, const ir::Values&)>& keep);

/// Drops dead code and gradient annotations, and merges common subexpressions.
ir::Graph simplify(const ir::Graph& graph);
/// The same, but it merges only nodes before `boundary`, and moves that to where they now end.
ir::Graph simplify(const ir::Graph& graph, int& boundary);

/// Tells each RecurrenceGradient whether the gradient of its input is read.
ir::Graph trim_gradients(const ir::Graph& graph);

/// Folds bias, residual and ReLU into convolutions, and scaling too where the weights are stable.
/// Folds bias and residual into matrix products that are packed, or whose back end wants it.
ir::Graph fuse_epilogues(const ir::Graph& graph, const Interface& interface,
                         const Backend& backend);

/// Whether each node depends on stable inputs, and on nothing that changes from call to call.
class Stability {
 public:
  /// The graph may still grow.
  Stability(const ir::Graph& graph, const Interface& interface)
      : graph_(&graph), interface_(&interface) {}
  bool is_stable(int id) { return level(id) == Level::kStable; }
  /// Stable, or a constant.
  bool is_fixed(int id) { return level(id) != Level::kChanging; }

 private:
  enum class Level : uint8_t { kConstant, kStable, kChanging };
  Level level(int id);

  const ir::Graph* graph_;
  const Interface* interface_;
  std::vector<Level> levels_;
};

/// Computes one value from some of a graph's inputs, which may be the results of earlier recipes.
struct Recipe {
  ir::Graph graph;
  ir::Ids sources;
};

/// Whether the back end is to keep the node's second operand in an arrangement of its own.
bool has_packed_weight(const ir::Graph& graph, int id, Stability& stability,
                       const Backend& backend);

/// Takes stable work out of the graph. Each recipe's result becomes a further input.
std::vector<Recipe> hoist_stable_work(ir::Graph& graph, Interface& interface,
                                      const Backend& backend);

/// Whether the node is a cast to a larger type, and so better repeated than kept.
inline bool is_widening(const ir::Graph& graph, int id) {
  const ir::Node& node = graph[id];
  return ir::is<ir::Cast>(node.primitive) &&
         size_of(graph[node.operands[0]].type.dtype) < size_of(node.type.dtype);
}

/// Which nodes share a kernel, and in which order kernels run.
struct Fusion {
  enum class Role : uint8_t {
    kUnused,
    kOperand,  // an input or a view: memory that is there already
    kUniform,  // the same number everywhere, computed wherever it is needed
    kInlined,  // computed inside each loop that uses it
    kLocal,    // computed once, by a loop that holds all its users
    kStored,   // written to memory
  };
  struct Group {
    bool is_loop;
    ir::Ids members;
  };

  std::vector<Role> roles;
  std::vector<Group> groups;
};

Fusion fuse_loops(const ir::Graph& graph, bool enabled);

/// Chooses layouts and turns groups into steps. Temporaries have no place yet.
Schedule make_schedule(const ir::Graph& graph, const Fusion& fusion, const Interface& interface,
                       Preferences preferences);

struct Workspace {
  int64_t bytes = 0;
  Ints scratch_offsets;
};

/// Places the temporaries, and each step's scratch, in one block.
Workspace plan_memory(Schedule& schedule, const Ints& scratch_bytes);

}  // namespace mxrt::compiler
