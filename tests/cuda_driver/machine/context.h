// The devices, each with its primary context, and each thread's stack of contexts.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <set>
#include <vector>

struct CUctx_st {
  CUdevice device = 0;
  int capability = 0;
  int multiprocessors = 0;
  size_t total_bytes = 0;
  size_t used_bytes = 0;
  bool retained = false;
  // As on some real GPUs, the libraries' first choices fail to build or to run.
  bool unlucky = false;
  std::set<CUcontext> peers;      // whose memory this one's kernels may touch
  std::vector<CUstream> streams;  // the first is the default stream
  CUresult fault = CUDA_SUCCESS;  // as on a GPU, a fault ends the context
};

namespace stand_in {

CUresult start();
bool forked_after_start();

std::vector<CUctx_st>& devices();
CUctx_st& device(CUdevice ordinal);

// Requires a context that has been retained and has met no fault.
CUctx_st& usable(CUcontext context);
CUctx_st& current();
void push_context(CUcontext context);
CUcontext pop_context();

}  // namespace stand_in
