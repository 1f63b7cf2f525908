#pragma once

// When each instruction of a loop is computed, given the reductions among them.

#include "backend/cuda/nest.h"

namespace mxrt::cuda {

/// The same loop, in which each reducer has become an instruction.
compiler::Loop with_reduce_instructions(compiler::Loop loop);

/// Which of the step's inputs an Input instruction reads.
size_t input_of(const compiler::Loop& loop, size_t instruction);

/// For a loop that does not hold its rows. It walks through them, and then has a tail, in which the
/// threads that lead go on with the results. An instruction may be in both.
struct Phases {
  Phases(const compiler::Loop& loop, const Nest& nest);
  std::vector<bool> in_walk, in_tail;
};

/// For a loop that holds its rows.
struct Placed {
  /// It differs along the row.
  bool varies = false;
  /// How many rounds of reductions come before it.
  int stage = 0;
};
std::vector<Placed> place_in_stages(const compiler::Loop& loop, const Nest& nest);

}  // namespace mxrt::cuda
