#pragma once

#include "backend/cuda/device.h"
#include "distributed/mpi.h"
#include "runtime/array/ndarray.h"

namespace mxrt::distributed {

/// The memory of one GPU, between all the ranks. It has a stream of its own, so that it can work
/// beside the backward pass.
class Nccl final : public Transport {
 public:
  Nccl(int gpu, Mpi& mpi);

  int gpu() const { return device_->id(); }
  /// Has the next call follow the GPU's earlier work on these arrays.
  void follow(const std::vector<NDArray>& arrays);

  void all_reduce(std::span<const Piece> pieces, ir::Reducer reducer) override;
  void broadcast(Bytes bytes, int root) override;
  void exchange(std::span<const Bytes> sent, std::span<const Bytes> received) override;

 private:
  void run(const std::function<void()>& calls);
  /// Waits, within the time limit, until NCCL is done with its calls, and the GPU with any `work`.
  void await(const cuda::Event* work);

  cuda::Device* device_;
  cuda::CUstream stream_ = nullptr;
  cuda::ncclComm_t comm_ = nullptr;
};

/// Within one process: each of `sums` gets the sum of `parts`. Both have one dense array for each
/// of some GPUs, and may be the same.
void sum_over_gpus(const std::vector<NDArray>& parts, const std::vector<NDArray>& sums);

}  // namespace mxrt::distributed
