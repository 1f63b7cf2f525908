#pragma once

#include <list>
#include <optional>

#include "backend/cuda/device.h"

namespace mxrt::cuda {

/// Copies between ordinary host memory and a GPU, in pieces that pass through pinned memory.
class Staging {
 public:
  explicit Staging(Device& device) : device_(&device) {}

  /// Returns without waiting for the GPU, unless that is very far behind.
  void upload(std::byte* to, const std::byte* host, int64_t bytes);
  void download(std::byte* host, const std::byte* from, int64_t bytes);
  /// Frees the memory that uploads have come to hold.
  void clear();

 private:
  struct Piece {
    explicit Piece(int64_t bytes) : host(output_of(cuMemHostAlloc, bytes, 0)) {}
    Owned<void*, cuMemFreeHost> host;
    /// Where a large upload lands while the stream is still busy with what came before.
    std::optional<Loan> landing;
    Event landed;
    Event used;
  };

  /// The piece that was used longest ago, or a new one if that is still busy.
  static Piece& next_piece(std::list<Piece>& ring, int64_t bytes);
  void upload_beside_kernels(std::byte* to, Piece& piece, int64_t bytes);

  Device* device_;
  std::mutex uploading_;
  std::list<Piece> small_uploads_;
  std::list<Piece> large_uploads_;
  CUstream upload_stream_ = nullptr;
  std::mutex downloading_;
  std::array<std::optional<Piece>, 2> downloads_;
};

}  // namespace mxrt::cuda
