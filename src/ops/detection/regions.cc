#include "ops/detection/regions.h"

#include "ops/routines/run.h"
// After the team.
#include "ops/routines/bins.h"

namespace mxrt::ops {
namespace {

using routines::BinSettings;

constexpr std::string_view kBins =
#include "bins.inc"
    ;

/// `images` has axes (batch, height, width, rows of maps, columns of maps, channels).
BinSettings settings_for(const Shape& images, Value rois, const Sampler& sampler) {
  using enum routines::Sampling;
  return {.images = images[0],
          .height = images[1],
          .width = images[2],
          .channels = images[5],
          .map_rows = images[3],
          .map_columns = images[4],
          .regions = rois.size(0),
          .rows = sampler.bins[0],
          .columns = sampler.bins[1],
          .scale = sampler.scale,
          .ratio = sampler.ratio,
          .sampling = sampler.covers ? kCovered : (sampler.rotated ? kRotatedGrid : kGrid),
          .aligned = sampler.aligned};
}

/// The linear map from images to bins, or its adjoint. Each is the gradient of the other.
Value map_regions(std::string_view name, const BinSettings& s, Value x, Value rois, bool adjoint) {
  const Shape shape =
      adjoint ? Shape{s.images, s.height, s.width, s.map_rows, s.map_columns, s.channels}
              : Shape{s.regions, s.rows, s.columns, s.channels};
  if (x.size() == 0 || element_count(shape) == 0) return constant(x.graph(), 0, x.dtype(), shape);
  const RoutineWork work{
      kBins,
      adjoint ? "SpreadBins" : "AverageBins",
      element_count(shape, 0, adjoint ? 2 : 3),
      {x, rois},
      x.dtype(),
      {shape},
      {{join_text(name, ": rois names image "), join_text(", but data has ", s.images)},
       {join_text(name, ": rois holds a box whose bins are "),
        join_text(" pixels long, but at most ", BinSettings::kLongestSide, " can be sampled")}}};
  const Values y = adjoint ? run_for_real<routines::SpreadBins>(s, work)
                           : run_for_real<routines::AverageBins>(s, work);
  return with_gradient(y[0], {x, rois}, [=](const Values& in, Value /*y*/, Value g) -> Values {
    return {map_regions(name, s, g, in[1], !adjoint)};
  });
}

}  // namespace

Value pool_regions(std::string_view name, const Sampler& sampler, Value data, Value rois,
                   const Ints& maps) {
  const Shape& s = data.shape();
  const Value split =
      reshape(widen(data), {s[0], s[1] / element_count(maps), maps[0], maps[1], s[2], s[3]});
  const Value images = transpose(split, {0, 4, 5, 2, 3, 1});
  const BinSettings settings = settings_for(images.shape(), rois, sampler);
  return cast(channels_first(map_regions(name, settings, images, widen(rois), false)),
              data.dtype());
}

Value locate_maxima(const Sampler& sampler, Value images, Value rois) {
  const Shape& s = images.shape();
  const Shape bins{rois.size(0), sampler.bins[0], sampler.bins[1]};
  return run_for_real<routines::LocateMaxima>(
      settings_for({s[0], s[1], s[2], 1, 1, s[3]}, rois, sampler), {kBins,
                                                                    "LocateMaxima",
                                                                    element_count(bins),
                                                                    {images, rois},
                                                                    DType::kInt64,
                                                                    {joined(bins, {s[3]})}})[0];
}

}  // namespace mxrt::ops
