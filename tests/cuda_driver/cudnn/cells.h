// A recurrent layer by the formulas of cudnnRNNMode_t, with two biases.
#pragma once

#include <cudnn.h>

#include "machine/array.h"

namespace stand_in {

struct Cells {
  cudnnRNNMode_t mode;
  int64_t inputs, units;

  int64_t gates() const;
  // The weight space holds, for each linLayerID from the last to the first, its bias and matrix.
  // cuDNN promises no order, so a caller has to ask.
  int64_t bias_at(int64_t id) const;
  int64_t matrix_at(int64_t id) const { return bias_at(id) + units; }
  int64_t columns(int64_t id) const { return id < gates() ? inputs : units; }
  int64_t weight_count() const { return bias_at(-1); }
};

// Runs one sequence of a batch, and keeps what its gradient needs.
class Unrolled {
 public:
  Unrolled(const Cells& cells, const Numbers& weights, Numbers h, Numbers c);

  void advance(const Numbers& x);
  const Numbers& hidden() const { return hidden_.back(); }
  const Numbers& memory() const { return memory_.back(); }

  // Undoes a step. dh and dc become those of the step before. Gives the gradient of each
  // linLayerID's product, one after another.
  Numbers retreat(Numbers& dh, Numbers& dc, Numbers& dx);

 private:
  Cells cells_;
  const Numbers* weights_;
  std::vector<Numbers> hidden_, memory_, products_;
};

}  // namespace stand_in
