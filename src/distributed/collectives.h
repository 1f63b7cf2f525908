#pragma once

// What ranks do together. All must call the same of these in the same order. They return at once
// unless they say otherwise, and an error is raised where a result is read. Nothing is recorded.

#include "distributed/world.h"

namespace mxrt::distributed {

struct Named {
  NDArray array;
  /// The same on every rank.
  std::string name;
  /// Another name for messages, which need not be.
  std::string label{};
};

/// Each of `results` gets the sum, or the like, over the ranks of the same one of `arrays`, which
/// it may be. They go in buckets from the last to the first, as a backward pass completes them.
/// Sparse arrays are only summed, and that waits for the other ranks.
void all_reduce(const std::vector<Named>& arrays, const std::vector<NDArray>& results,
                ir::Reducer reducer = ir::Reducer::kSum);

/// Gives the array the root's contents.
void broadcast(const Named& array, int root);

// These wait for the other ranks.

/// The ranks' arrays, joined along the first axis, where alone they may differ.
NDArray all_gather(const Named& array);
/// Sends so many rows to each rank in turn. Returns the rows received, and how many from each.
std::pair<NDArray, Ints> all_to_all(const Named& array, const Ints& rows);
void barrier();

/// Within one process: each of `sums` gets the sum of `parts`. Both have one dense array for each
/// of some GPUs, and may be the same.
void sum_over_gpus(const std::vector<NDArray>& parts, const std::vector<NDArray>& sums);

}  // namespace mxrt::distributed
