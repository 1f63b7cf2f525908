#pragma once

// A function and its gradients in one graph, and the ways to cut that in two.

#include <span>

#include "ir/graph.h"

namespace mxrt::compiler {

/// Its inputs are the function's, then a head gradient for each output. Its outputs are the
/// function's, then its updates, then the wanted gradients.
struct JointGraph {
  ir::Graph graph;
  int input_count;
  int output_count;
  int gradient_count;
  /// The nodes of the function come first.
  int backward_begin;

  bool is_head_gradient(int id) const {
    return id >= input_count && id < input_count + output_count;
  }
  ir::Ids head_gradients() const { return ir::id_range(input_count, input_count + output_count); }
  ir::Ids gradients() const {
    return {graph.outputs().end() - gradient_count, graph.outputs().end()};
  }
};

/// Past `output_count`, the function's outputs are updates.
JointGraph differentiate(const ir::Graph& function, int output_count, std::span<const int> wanted);

/// An array of a call that its gradient needs. Outputs past the function's own are values that the
/// forward plan keeps just for that.
struct Saved {
  bool is_output;
  int index;
};

/// What a backward graph starts from.
struct Cut {
  std::vector<Saved> saved;
  /// The node of each, and then the head gradients.
  ir::Ids leaves;
  /// For each output, whether the gradients depend on its head gradient.
  std::vector<bool> reads_head_gradient;
};

/// How many of the forward values that the backward nodes read are kept for them.
enum class Saving : uint8_t {
  kAll,
  /// Not the operands of products that are cheap to derive again.
  kFewer,
  /// The function is cut into about the square root as many stretches as it has layers. Only what
  /// passes from one to another is kept, and the results of sums.
  kCutsOnly,
};

/// At the function's inputs and outputs.
Cut cut_at_ends(const JointGraph& joint);
/// At the saved values. `outputs` gets those of the forward graph: the function's, then the values
/// to keep, then its updates.
Cut cut_at_saved_values(const JointGraph& joint, const ir::Ids& updated_inputs, Saving saving,
                        ir::Ids& outputs);

}  // namespace mxrt::compiler
