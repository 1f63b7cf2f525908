// D = alpha * op(A) * op(B) + beta * C + bias, as cuBLASLt's descriptors state it.
#pragma once

#include "cublas/descriptors.h"
#include "machine/array.h"

namespace stand_in {

struct Operands {
  double alpha, beta;
  const void *a, *b, *c, *bias;
  void* d;
};

struct Product {
  // Requires types and shapes that cuBLASLt takes.
  Product(const Operation& operation, const Layout& a_layout, const Layout& b_layout,
          const Layout& c_layout, const Layout& d_layout);

  void compute(const Operands& operands) const;

  // Each is batch, rows and columns, after any transposition.
  Array a, b, c, d, bias;
  bool has_bias;
  Float scale_type;
  Float input_precision;
};

}  // namespace stand_in
