#pragma once

// The collectives of `GpuPlatform`.

#include <map>
#include <memory>

#include "backend/transport.h"

namespace mxrt::cuda {

std::unique_ptr<Transport> make_nccl(int gpu, Transport& host, int rank, int size);
void require_nccl_for(DType dtype);
void sum_over_gpus(const std::map<int, Transport::Piece>& pieces);

}  // namespace mxrt::cuda
