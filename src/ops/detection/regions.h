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

/// Which pixels the bins take.
struct Sampler {
  /// Their rows and columns.
  Ints bins;
  double scale = 1;
  /// If positive, the samples along a bin's side.
  int64_t ratio = -1;
  bool aligned = false;
  bool rotated = false;
  /// The whole pixels that a bin touches, in place of samples.
  bool covers = false;
};

/// The mean of each bin. The channels of data count (output channel, row of maps, column of maps),
/// and a bin reads the map at its own place in the region. `name` is a literal, for messages.
Value pool_regions(std::string_view name, const Sampler& sampler, Value data, Value rois,
                   const Ints& maps = {1, 1});

/// For each bin and channel, the position in all the images of its first maximum, or else -1. Both
/// have their channels last.
Value locate_maxima(const Sampler& sampler, Value images, Value rois);

}  // namespace mxrt::ops
