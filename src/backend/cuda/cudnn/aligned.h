#pragma once

#include <list>

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

/// A library's operands, the last being its output. One that is not aligned, being a view of an
/// array, goes through a copy.
class AlignedOperands {
 public:
  AlignedOperands(Device& device, std::span<std::byte* const> operands, const Ints& bytes)
      : device_(&device),
        addresses_(operands.begin(), operands.end()),
        destination_(operands.back()),
        output_bytes_(bytes.back()) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (is_aligned(operands[i])) continue;
      device.forbid_capture("an operand is a view that is not aligned, and needs a copy");
      addresses_[i] = copies_.emplace_back(device, bytes[i]).data();
      if (i + 1 < operands.size()) device.copy(addresses_[i], operands[i], bytes[i]);
    }
  }

  std::byte* operator[](size_t index) const { return addresses_[index]; }
  std::byte* output() const { return addresses_.back(); }
  std::span<std::byte* const> all() const { return addresses_; }
  /// To be called once the output has been written.
  void deliver() const { device_->copy(destination_, output(), output_bytes_); }

 private:
  Device* device_;
  std::vector<std::byte*> addresses_;
  std::byte* destination_;
  int64_t output_bytes_;
  std::list<Loan> copies_;
};

}  // namespace mxrt::cuda
