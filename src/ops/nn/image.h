#pragma once

// What the operators share that read images between their pixels. With the channels last, a pixel
// is one run of memory, which a gather copies at once.

#include "ops/tensor/shared.h"

namespace mxrt::ops {

inline Value channels_last(Value images) { return transpose(images, {0, 2, 3, 1}); }
inline Value channels_first(Value images) { return transpose(images, {0, 3, 1, 2}); }

inline void expect_images(std::string_view name, Value images) {
  expect_axes(name, images.shape(), 4);
  expect_float(name, images.dtype());
}

/// Checks an attribute that holds a height and a width.
inline void expect_plane(std::string_view name, const Ints& plane) {
  require(plane.size() == 2 && plane[0] >= 1 && plane[1] >= 1, name,
          " must hold a positive height and width, but is ", plane);
}

/// Reads `images`, which have their channels last and are surrounded by zeros, at real positions.
/// The int64 `image`, y and x broadcast to one shape, and the result has the channels after that.
inline Value interpolate(Value images, Value image, Value y, Value x) {
  struct Neighbour {
    Value index, weight;
  };
  const auto neighbour = [](Value position, double size, int side) {
    const Value below = floor(position);
    const Value place = below + side;
    const Value inside = greater_equal(place, 0) * less(place, size);
    const Value share = side == 1 ? position - below : 1 - (position - below);
    return Neighbour{cast(select(inside, place, 0), DType::kInt64), select(inside, share, 0)};
  };
  const double height = length_of(images, 1);
  const double width = length_of(images, 2);
  const Value pixels = reshape(images, {element_count(images.shape(), 0, 3), images.size(3)});
  Value total;
  for (const Neighbour& row : {neighbour(y, height, 0), neighbour(y, height, 1)}) {
    for (const Neighbour& column : {neighbour(x, width, 0), neighbour(x, width, 1)}) {
      const Value term = take(pixels, (image * height + row.index) * width + column.index, 0) *
                         expand_dims(row.weight * column.weight, -1);
      total = total ? total + term : term;
    }
  }
  return total;
}

}  // namespace mxrt::ops
