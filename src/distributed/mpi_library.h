#pragma once

// MPI, bound at run time. Open MPI's handles are addresses, and those of MPICH and of the standard
// ABI are numbers; on Linux all are passed as a word is.

#include <cstdint>
#include <string>

namespace mxrt::distributed {

/// Whether mpirun, srun or the like has started this process.
bool is_launched();
/// The variable by which a launcher says that this process is one of several, or null.
const char* variable_that_counts_peers();
/// Adds a prefix whose lib folder is searched for MPICH's wheel.
void add_mpi_prefix(std::string prefix);

struct MpiLibrary {
  using Handle = intptr_t;

  /// Opens the one that goes with the launcher, or throws.
  MpiLibrary();
  void check(int status) const;

  Handle world, errors_return, status_ignore, in_place;
  Handle byte, int8, int32, int64, float32, float64;
  Handle sum, product, max, min;
  int thread_multiple;

  int (*init_thread)(int*, char***, int, int*);
  int (*initialized)(int*);
  int (*query_thread)(int*);
  int (*finalize)();
  int (*finalized)(int*);
  int (*error_string)(int, char*, int*);
  int (*comm_dup)(Handle, Handle*);
  int (*comm_set_errhandler)(Handle, Handle);
  int (*comm_rank)(Handle, int*);
  int (*comm_size)(Handle, int*);
  int (*test)(Handle*, int*, Handle);
  int (*iallreduce)(const void*, void*, int, Handle, Handle, Handle, Handle*);
  int (*iallgather)(const void*, int, Handle, void*, int, Handle, Handle, Handle*);
  int (*ibcast)(void*, int, Handle, int, Handle, Handle*);
  int (*isend)(const void*, int, Handle, int, int, Handle, Handle*);
  int (*irecv)(void*, int, Handle, int, int, Handle, Handle*);
};

}  // namespace mxrt::distributed
