#pragma once

// The processes of one job.

#include "distributed/mpi.h"
#include "runtime/array/ndarray.h"

namespace mxrt::distributed {

/// Where a process stands among them all, among those of its host, and among the hosts.
struct Place {
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int local_size = 1;
  int host = 0;
  int hosts = 1;
};

/// The first call waits for the other ranks. A process without a launcher is a job of its own.
const Place& join();
/// Whether `join` has been called, and has found others.
bool has_peers();

/// A part of what a rank asks of the others.
struct Term {
  /// The same on every rank.
  std::string agreed;
  /// Words about it for a message, which may differ.
  std::string note{};
};

struct Collective {
  /// For the profiler.
  std::string kind;
  std::vector<Term> terms;
  /// All on one device, whose transport `run` is given.
  std::vector<NDArray> reads;
  std::vector<NDArray> writes;
  std::function<void(Transport&)> run;
};

/// Has it run as an engine task, once its arrays are ready and all ranks have agreed on its terms.
/// It needs a launcher.
void submit(Collective collective);

}  // namespace mxrt::distributed
