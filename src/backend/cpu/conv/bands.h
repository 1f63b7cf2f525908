#pragma once

#include "backend/cpu/conv/im2col.h"
#include "backend/cpu/kernels.h"

namespace mxrt::cpu {

/// A convolution that can compute a few lines of its result at a time.
class Banded : public Kernel {
 public:
  /// On the calling thread, with a packed weight. Lines are counted through the whole batch, and
  /// only those that their windows see are read.
  virtual void run_band(const Launch& launch, Range lines) const = 0;
  virtual int64_t band_scratch_bytes() const { return 0; }
};

/// See Backend::make_chain.
std::unique_ptr<Kernel> make_bands(std::span<const Step> steps,
                                   std::span<const compiler::Kernels::value_type> kernels);

}  // namespace mxrt::cpu
