#pragma once

// What the operators share that pool regions of interest. A region is a row that holds the number
// of an image and then a box, and is cut into a grid of bins.

#include "ops/nn/image.h"

namespace mxrt::ops {

inline void declare_spatial_scale(Declaration& d, double& scale) {
  d.attribute("spatial_scale", &scale, "Brings the boxes to the pixels of data.", kRequired);
}

inline void expect_regions(const Call& in, int64_t columns) {
  expect_images("data", in[0]);
  require(in[1].rank() == 2 && in[1].size(1) == columns, "rois has shape ", in[1].shape(),
          ", but needs ", columns, " columns, of which the first is the number of an image");
}

/// For data that has a map for each output channel and each cell of a square.
inline void expect_maps(Value data, int64_t output_dim, int64_t group_size) {
  require(data.size(1) == element_count({output_dim, group_size, group_size}), "data ",
          data.shape(), " must have output_dim=", output_dim, " channels for each of ", group_size,
          " by ", group_size, " groups");
}

}  // namespace mxrt::ops
