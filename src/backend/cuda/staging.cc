#include "backend/cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "base/shape.h"

namespace mxrt::cuda {
namespace {
constexpr int64_t kSmallPiece = int64_t{64} << 10;
constexpr int64_t kLargePiece = int64_t{4} << 20;
constexpr size_t kMostPieces = 48;
}  // namespace

Staging::Piece& Staging::next_piece(std::list<Piece>& ring, int64_t bytes) {
  if (ring.empty() || (ring.size() < kMostPieces && ring.front().used.is_pending()))
    return ring.emplace_back(bytes);
  ring.front().used.wait();
  ring.splice(ring.end(), ring, ring.begin());
  return ring.back();
}

void Staging::upload(std::byte* to, const std::byte* host, int64_t bytes) {
  const Current current(device_->context());
  const std::lock_guard lock(uploading_);
  for (int64_t done = 0; done < bytes; done += kLargePiece) {
    const int64_t count = std::min(bytes - done, kLargePiece);
    const bool small = count <= kSmallPiece;
    Piece& piece =
        small ? next_piece(small_uploads_, kSmallPiece) : next_piece(large_uploads_, kLargePiece);
    std::memcpy(piece.host.get(), host + done, count);
    const Device::Lock lock(*device_);
    if (small) {
      cuMemcpyHtoDAsync(address_of(to + done), piece.host.get(), count, device_->stream());
    } else {
      upload_beside_kernels(to + done, piece, count);
    }
    piece.used.record(device_->stream());
  }
}

// Earlier kernels may still be using the target, so only the last hop waits its turn behind them.
void Staging::upload_beside_kernels(std::byte* to, Piece& piece, int64_t bytes) {
  if (upload_stream_ == nullptr) upload_stream_ = output_of(cuStreamCreate, CU_STREAM_NON_BLOCKING);
  if (!piece.landing) {
    piece.landing.emplace(*device_, kLargePiece);
    piece.used.record(device_->stream());  // the block may have had another owner
    piece.used.hold_back(upload_stream_);
  }
  cuMemcpyHtoDAsync(address_of(piece.landing->data()), piece.host.get(), bytes, upload_stream_);
  piece.landed.record(upload_stream_);
  piece.landed.hold_back(device_->stream());
  device_->copy(to, piece.landing->data(), bytes);
}

void Staging::download(std::byte* host, const std::byte* from, int64_t bytes) {
  const Current current(device_->context());
  const std::lock_guard lock(downloading_);
  const auto size_of_piece = [&](int64_t i) {
    return std::min(bytes - i * kLargePiece, kLargePiece);
  };
  const int64_t pieces = ceil_div(bytes, kLargePiece);
  // One piece travels while the one before it is copied out.
  for (int64_t i = 0; i <= pieces; ++i) {
    if (i < pieces) {
      std::optional<Piece>& piece = downloads_[i % 2];
      const Device::Lock lock(*device_);
      if (!piece) piece.emplace(kLargePiece);
      cuMemcpyDtoHAsync(piece->host.get(), address_of(from + i * kLargePiece), size_of_piece(i),
                        device_->stream());
      piece->used.record(device_->stream());
    }
    if (i == 0) continue;
    const Piece& arriving = *downloads_[(i - 1) % 2];
    arriving.used.wait();
    std::memcpy(host + (i - 1) * kLargePiece, arriving.host.get(), size_of_piece(i - 1));
  }
}

void Staging::clear() {
  const Current current(device_->context());
  const std::lock_guard lock(uploading_);
  const Device::Lock device_lock(*device_);
  device_->wait();
  large_uploads_.clear();
}

}  // namespace mxrt::cuda
