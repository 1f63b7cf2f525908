#pragma once

#include <list>

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

/// A library's operands, the last few being its outputs. One that is not aligned, being a view of
/// an array, goes through a copy.
class AlignedOperands {
 public:
  /// Both lists must outlive it.
  AlignedOperands(Device& device, std::span<std::byte* const> operands, const Ints& bytes,
                  size_t outputs = 1)
      : device_(&device),
        given_(operands),
        bytes_(bytes),
        first_output_(operands.size() - outputs),
        addresses_(operands.begin(), operands.end()) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (is_aligned(operands[i])) continue;
      device.forbid_capture("an operand is a view that is not aligned, and needs a copy");
      addresses_[i] = copies_.emplace_back(device, bytes[i]).data();
      if (i < first_output_) device.copy(addresses_[i], operands[i], bytes[i]);
    }
  }

  std::byte* operator[](size_t index) const { return addresses_[index]; }
  std::byte* output(size_t index) const { return addresses_[first_output_ + index]; }
  std::span<std::byte* const> all() const { return addresses_; }
  /// To be called once the outputs have been written.
  void deliver() const {
    for (size_t i = first_output_; i < given_.size(); ++i)
      device_->copy(given_[i], addresses_[i], bytes_[i]);
  }

 private:
  Device* device_;
  std::span<std::byte* const> given_;
  std::span<const int64_t> bytes_;
  size_t first_output_;
  std::vector<std::byte*> addresses_;
  std::list<Loan> copies_;
};

}  // namespace mxrt::cuda
