#pragma once

#include <span>

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

/// Made-up operands on which a library's plans are timed and checked, the last being the output.
/// They are kept out of the device's cache of blocks, which has no use for their sizes.
class Trial {
 public:
  /// `counts` has the elements of each operand.
  Trial(Device& device, DType dtype, Ints counts, int64_t workspace_bytes);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// Nothing else may be used without.
  bool has_memory() const { return block_ != nullptr; }
  std::span<std::byte* const> operands() const { return operands_; }
  std::byte* workspace() const { return block_; }

  /// On zeros a GPU draws less power, and so clocks higher than it will in use.
  void fill_randomly() const;
  void fill_with_nan() const;
  /// Waits, and gives the first elements of the output.
  std::vector<double> read_output(int64_t most) const;

 private:
  Device* device_;
  DType dtype_;
  Ints counts_;
  std::byte* block_ = nullptr;
  std::vector<std::byte*> operands_;
};

}  // namespace mxrt::cuda
