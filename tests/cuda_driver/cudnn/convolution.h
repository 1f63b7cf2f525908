// The arithmetic of cross-correlation and its gradients. Dims are N, C, ... and K, C / groups, ...
#pragma once

#include "cudnn/window.h"
#include "machine/array.h"

namespace stand_in {

struct Convolution {
  Dims x, w, y;
  Window window;

  void check() const;

  Numbers forward(const Numbers& x_values, const Numbers& w_values) const;
  Numbers data_gradient(const Numbers& w_values, const Numbers& dy) const;
  Numbers filter_gradient(const Numbers& x_values, const Numbers& dy) const;
};

}  // namespace stand_in
