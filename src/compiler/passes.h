#pragma once

// The passes from a graph to a schedule, in the order in which compile.cc applies them. Those that
// find nothing to do leave the graph as it is.

#include "compiler/backend.h"

namespace mxrt::compiler {

/// Puts an Attention node where a graph spells one out. Gradients are `wanted` for some inputs.
void find_attention(ir::Graph& graph, std::span<const int> wanted);
/// Moves max pooling ahead of the activation before it.
void pool_first(ir::Graph& graph);

/// For a backward graph. Where a half-precision product or sum is an output as float32, as a
/// parameter's gradient is in mixed precision, it is written so at once and never rounded.
void widen_sums(ir::Graph& graph);

/// Drops the work on pixels that only strided 1x1 convolutions would have been given, and skipped.
void subsample_first(ir::Graph& graph);
/// Turns a product of dequantized bytes into one of integers. Given a back end, it offers that the
/// product with the work up to the next quantization.
void make_integer_products(ir::Graph& graph, const Backend* backend);

/// Replaces each heavy node that `keep` declines by its decomposition.
void decompose_unless(ir::Graph& graph,
                      const std::function<bool(const ir::Node&, const ir::Values&)>& keep);

/// Drops dead code, marks and gradient annotations, and merges common subexpressions.
ir::Graph simplify(const ir::Graph& graph);
/// The same, but it merges only nodes before `boundary`, and moves that to where they now end.
ir::Graph simplify(const ir::Graph& graph, int& boundary);

/// Turns the shifts of each channel after a convolution into one bias. Where the weight is stable
/// it also takes the channels' factors, and so a whole batch norm.
void fold_into_weights(ir::Graph& graph, const Interface& interface);

/// Offers each product to the back end, and makes what that claims one Fused node.
void claim_subgraphs(ir::Graph& graph, const Interface& interface, const Backend& backend);

/// Whether each node depends on stable inputs, and on nothing that changes from call to call.
class Stability {
 public:
  Stability(const ir::Graph& graph, const Interface& interface);

  bool is_stable(int id) const { return levels_[id] == Level::kStable; }
  /// Stable, or a constant.
  bool is_fixed(int id) const { return levels_[id] != Level::kChanging; }

 private:
  enum class Level : uint8_t { kConstant, kStable, kChanging };

  std::vector<Level> levels_;
};

/// Computes one value from some of a graph's inputs, which may be the results of earlier recipes.
struct Recipe {
  ir::Graph graph;
  ir::Ids sources;
};

/// Takes stable work out of the graph. Each recipe's result becomes a further input.
std::vector<Recipe> hoist_stable_work(ir::Graph& graph, Interface& interface,
                                      const Backend& backend);

/// Whether the node is a cast to a larger type, and so better repeated than kept.
inline bool is_widening(const ir::Graph& graph, int id) {
  const ir::Node& node = graph[id];
  return ir::is<ir::Cast>(node.primitive) &&
         size_of(graph[node.operands[0]].type.dtype) < size_of(node.type.dtype);
}

/// Whether the node is a dropout's choices, which a compiled loop can draw where it needs them.
inline bool is_drawn_in_place(const ir::Node& node) {
  const auto* random = std::get_if<ir::Random>(&node.primitive);
  return random != nullptr && node.type.dtype == DType::kBool && !random->repeats_attention;
}

/// Which nodes share a kernel, and in which order kernels run.
struct Fusion {
  enum class Role : uint8_t {
    kUnused,
    kOperand,  // an input or a view: memory that is there already
    kUniform,  // the same number everywhere, computed wherever it is needed
    kInlined,  // computed inside each loop that uses it
    kLocal,    // computed by one loop for its users there, and again by any later one
    kStored,   // written to memory
  };
  struct Group {
    bool is_loop;
    ir::Ids members;
  };

  std::vector<Role> roles;
  std::vector<Group> groups;
};

Fusion fuse_loops(const ir::Graph& graph, bool enabled, bool compiles_loops);

/// Chooses layouts and turns groups into steps. Temporaries have no place yet.
Schedule make_schedule(const ir::Graph& graph, const Fusion& fusion, const Interface& interface,
                       const Backend& backend);

/// Makes one loop of a reduction and the work on its results. If the rows are short, that includes
/// what returns to their elements, as softmax and layer norm do.
void fuse_rows(Schedule& schedule, int64_t longest_row);

/// Moves like loops that do not depend on each other into one step, as those of an optimizer.
void batch_loops(Schedule& schedule, int64_t room);

/// One for each step. Equal steps share theirs, in all plans.
Kernels make_kernels(const Schedule& schedule, const Backend& backend);

/// Offers the back end each few steps that only feed one another, and makes one of those it takes.
void chain_steps(Schedule& schedule, Kernels& kernels, const Backend& backend);

/// Puts a temporary in the memory of the output that is computed over it.
void work_in_outputs(Schedule& schedule);

/// Places the temporaries, and each step's scratch, in one block.
void plan_memory(Schedule& schedule, const Kernels& kernels);

}  // namespace mxrt::compiler
