#include "backend/cuda/cudnn/trial.h"

#include <bit>
#include <cstring>
#include <random>

namespace mxrt::cuda {
namespace {

using Pinned = Owned<void*, cuMemFreeHost>;

/// Masks that turn random bits into a number of either sign, from 0.5 to 1 in size.
struct Format {
  uint64_t sign_and_fraction;
  uint64_t half;
};

Format format_of(DType dtype) {
  if (dtype == DType::kFloat16) return {0x83FF, 0x3800};
  if (dtype == DType::kBfloat16) return {0x807F, 0x3F00};
  if (dtype == DType::kFloat32) return {0x807FFFFF, 0x3F000000};
  return {0x800FFFFFFFFFFFFF, 0x3FE0000000000000};
}

double number_at(const std::byte* data, DType dtype) {
  uint64_t bits = 0;
  std::memcpy(&bits, data, size_of(dtype));
  if (dtype == DType::kFloat16) return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  if (dtype == DType::kFloat64) return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<uint32_t>(dtype == DType::kFloat32 ? bits : bits << 16U));
}

}  // namespace

Trial::Trial(Device& device, DType dtype, Ints counts, int64_t workspace_bytes)
    : device_(&device), dtype_(dtype), counts_(std::move(counts)) {
  constexpr int64_t kAlignment = 256;
  Ints offsets{round_up(workspace_bytes, kAlignment)};
  for (const int64_t count : counts_)
    offsets.push_back(offsets.back() + round_up(count * size_of(dtype), kAlignment));
  CUdeviceptr address = 0;
  if (cuMemAlloc.attempt(&address, offsets.back()) != CUDA_SUCCESS) {
    device.empty_cache();
    if (cuMemAlloc.attempt(&address, offsets.back()) != CUDA_SUCCESS) return;
  }
  block_ = pointer_to(address);
  for (size_t i = 0; i < counts_.size(); ++i) operands_.push_back(block_ + offsets[i]);
}

Trial::~Trial() {
  if (block_ != nullptr) cuMemFree.address(address_of(block_));
}

void Trial::fill_randomly() const {
  // Each operand repeats a pattern with a length of its own, so that they do not correlate.
  constexpr int64_t kPeriod = 32771;
  const int64_t element = size_of(dtype_);
  const int64_t drawn = kPeriod * (std::ssize(counts_) + 1);
  const Pinned pinned(output_of(cuMemHostAlloc, drawn * element, 0));
  auto* const numbers = static_cast<std::byte*>(pinned.get());
  const Format format = format_of(dtype_);
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): every trial is to be the same
  for (int64_t i = 0; i < drawn; ++i) {
    const uint64_t bits = (random() & format.sign_and_fraction) | format.half;
    std::memcpy(numbers + i * element, &bits, element);
  }
  for (int64_t i = 0; i + 1 < std::ssize(counts_); ++i) {
    const int64_t bytes = counts_[i] * element;
    int64_t filled = std::min((kPeriod + 2 * i) * element, bytes);
    cuMemcpyHtoDAsync(address_of(operands_[i]), numbers + i * kPeriod * element, filled,
                      device_->stream());
    for (; filled < bytes; filled *= 2)
      device_->copy(operands_[i] + filled, operands_[i], std::min(filled, bytes - filled));
  }
  device_->wait();
}

void Trial::fill_with_nan() const {
  for (size_t i = 0; i < counts_.size(); ++i)
    cuMemsetD8Async(address_of(operands_[i]), 0xFF, counts_[i] * size_of(dtype_),
                    device_->stream());
}

std::vector<double> Trial::read_output(int64_t most) const {
  std::vector<double> numbers(std::min(most, counts_.back()));
  const int64_t element = size_of(dtype_);
  const Pinned pinned(output_of(cuMemHostAlloc, numbers.size() * element, 0));
  cuMemcpyDtoHAsync(pinned.get(), address_of(operands_.back()), numbers.size() * element,
                    device_->stream());
  device_->wait();
  for (int64_t i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = number_at(static_cast<std::byte*>(pinned.get()) + i * element, dtype_);
  return numbers;
}

}  // namespace mxrt::cuda
