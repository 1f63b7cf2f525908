// Operators that resample images on a grid. A grid has axes (batch, 2, height, width), and holds x
// and then y, each from -1 to 1 between the centres of the outermost pixels.

#include <algorithm>

#include "ops/nn/image.h"

namespace mxrt::ops {
namespace {

Value sample(Value data, Value grid) {
  expect_images("data", data);
  const auto pixels = [&](int64_t component, int64_t axis) {
    return (squeeze(slice_at(widen(grid), 1, component), {1}) + 1) *
           ((length_of(data, axis) - 1) / 2);
  };
  const Value x = pixels(0, 3);
  const Value y = interpolate(channels_last(widen(data)), positions(x, 0), pixels(1, 2), x);
  return cast(channels_first(y), data.dtype());
}

/// The positions on `axis`, brought to the range of a grid.
Value normalized(Value places, int64_t size) {
  return places / (static_cast<double>(std::max<int64_t>(size - 1, 1)) / 2) - 1;
}

Value affine_grid(std::string_view name, Value matrices, const Ints& plane) {
  expect_plane("target_shape", plane);
  expect_float(name, matrices.dtype());
  require(matrices.rank() == 2 && matrices.size(1) == 6, name, " has shape ", matrices.shape(),
          ", but needs a row of 6 numbers for each image");
  const Value m = reshape(widen(matrices), {matrices.size(0), 2, 1, 3});
  const Value x = normalized(ramp(m, plane[1]), plane[1]);
  const Value y = expand_dims(normalized(ramp(m, plane[0]), plane[0]), 1);
  return slice_at(m, 3, 0) * x + slice_at(m, 3, 1) * y + slice_at(m, 3, 2);
}

struct BilinearSampler final : Operator {
  void declare(Declaration& d) override {
    d.hint("cudnn_off");
    d.input("data");
    d.input("grid");
  }
  Values lower(Call& in) const override {
    expect_axes("grid", in[1].shape(), 4);
    expect_shape("grid", in[1], {in[0].size(0), 2, in[1].size(2), in[1].size(3)}, "data ",
                 in[0].shape());
    return {sample(in[0], in[1])};
  }
};

struct GridGenerator final : Operator {
  std::string transform_type;
  Ints target_shape{0, 0};

  void declare(Declaration& d) override {
    d.attribute("transform_type", &transform_type,
                "data holds a 2 by 3 matrix for each image, or a shift in pixels for each pixel.",
                kRequired, "affine|warp");
    d.attribute("target_shape", &target_shape, "For affine: the height and width of the grid.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    if (transform_type == "affine")
      return {cast(affine_grid("data", in[0], target_shape), in[0].dtype())};
    expect_images("data", in[0]);
    require(in[0].size(1) == 2, "data has shape ", in[0].shape(), ", but needs 2 channels");
    const Value flow = widen(in[0]);
    const auto moved = [&](int64_t component, int64_t axis) {
      return normalized(slice_at(flow, 1, component) + cast(positions(flow, axis), flow.dtype()),
                        flow.size(axis));
    };
    return {cast(concat({moved(0, 3), moved(1, 2)}, 1), in[0].dtype())};
  }
};

struct SpatialTransformer final : Operator {
  Ints target_shape{0, 0};
  std::string transform_type, sampler_type;

  void declare(Declaration& d) override {
    d.attribute("target_shape", &target_shape, "The height and width of the result.");
    d.attribute("transform_type", &transform_type, "What loc holds.", kRequired, "affine");
    d.attribute("sampler_type", &sampler_type, "How pixels are mixed.", kRequired, "bilinear");
    d.hint("cudnn_off");
    d.input("data");
    d.input("loc");
  }
  Values lower(Call& in) const override {
    expect_shape("loc", in[1], {in[0].size(0), 6}, "data ", in[0].shape());
    return {sample(in[0], affine_grid("loc", in[1], target_shape))};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& data = shapes.inputs[0];
    if (data && !data->empty()) merge(shapes.inputs[1], Shape{data->front(), 6});
  }
};

const Family kFamily([] {
  define<BilinearSampler>("BilinearSampler",
                          "Reads images where a grid points: x then y, each from -1 to 1.");
  define<GridGenerator>("GridGenerator", "Makes a grid for BilinearSampler.");
  define<SpatialTransformer>("SpatialTransformer",
                             "Resamples each image through the affine map in its row of loc.");
});

}  // namespace
}  // namespace mxrt::ops
