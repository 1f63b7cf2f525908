#pragma once

// Kernels for products of 8-bit integers. All sums are exact.

#include "backend/cpu/int8/routines.h"
#include "backend/cpu/kernels.h"

namespace mxrt::cpu::int8 {

/// Those of the best instruction set that ONEDNN_MAX_CPU_ISA allows.
const Routines& routines();

/// What a step does with its sums. See compiler/graph/integer_products.cc.
class Epilogue {
 public:
  explicit Epilogue(const Step& step);

  /// Some rows and columns of the result, which is a matrix of pixels by channels.
  Output output(const Launch& launch, int64_t row, int64_t rows, int64_t column,
                int64_t columns) const;

  /// Whether it only scales, shifts and rounds to 8 bits.
  bool only_rounds() const {
    return whole_.result_type <= Element::kInt8 && whole_.residual_type == Element::kNone &&
           whole_.gelu_terms == nullptr;
  }

 private:
  Output whole_{};
};

compiler::Layouts layouts(const ir::Node& product);

/// For a matrix product, or any convolution.
std::unique_ptr<Kernel> make_gemm(const Step& step);
bool suits_depthwise(const Step& step);
std::unique_ptr<Kernel> make_depthwise(const Step& step);

}  // namespace mxrt::cpu::int8
