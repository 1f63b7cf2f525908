// Layers that rescale by statistics of their input.

#include <algorithm>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

constexpr Port kParameter{.typing = Typing::kWidened};
constexpr Port kRunningStatistic{.typing = Typing::kWidened, .auxiliary = true};

bool varies_along(Value x, const Ints& axes) {
  return std::any_of(axes.begin(), axes.end(), [&](int64_t axis) { return x.size(axis) != 1; });
}

/// The closed form, which needs two reductions and keeps nothing as large as x but x itself.
Values standardized_gradients(const Values& inputs, Value gradient, const Ints& axes) {
  const Value gamma = inputs[1];
  const Value reciprocal_deviation = inputs[4];
  const Value centered = widen(inputs[0]) - inputs[3];
  const Value g = widen(gradient);
  // Where gamma is the same all along the axes, it moves out of the sums, which then serve twice.
  const bool inside = varies_along(gamma, axes);
  const Value weighted = inside ? g * gamma : g;
  const Value total = sum(weighted, axes);
  const Value moment = sum(weighted * centered, axes);
  const double share = static_cast<double>(total.size()) / static_cast<double>(g.size());
  const Value slope = moment * square(reciprocal_deviation) * share;
  const Value scale = inside ? reciprocal_deviation : gamma * reciprocal_deviation;
  return {cast((weighted - total * share - centered * slope) * scale, gradient.dtype()),
          sum_to((inside ? g * centered : moment) * reciprocal_deviation, gamma.shape()),
          sum_to(inside ? g : total, gamma.shape())};
}

/// x brought to mean 0 and variance 1 over some axes, then scaled and shifted.
struct Standardized {
  /// gamma and beta have the rank and the widened dtype of x.
  Standardized(Value x, Value gamma, Value beta, const Ints& axes, double eps) {
    const Value wide = widen(x);
    average = mean(wide, axes);
    // This way both sums take one pass. It cancels less than a half type has already rounded away.
    variance = is_half(x.dtype()) ? relu(mean(square(wide), axes) - square(average))
                                  : mean(square(wide - average), axes);
    deviation = sqrt(variance + eps);
    reciprocal_deviation = 1 / deviation;
    const Value centered = wide - average;
    const Value scaled = varies_along(gamma, axes) ? centered * reciprocal_deviation * gamma
                                                   : centered * (gamma * reciprocal_deviation);
    result = with_gradient(cast(scaled + beta, x.dtype()),
                           {x, gamma, beta, average, reciprocal_deviation},
                           [axes](const Values& inputs, Value /*result*/, Value gradient) {
                             return standardized_gradients(inputs, gradient, axes);
                           });
  }
  Value average, variance, deviation, reciprocal_deviation, result;
};

/// A layer whose inputs after the data are vectors of one length.
struct Normalization : ShapePreserving {
  double eps = 1e-5;
  bool output_mean_var = false;

  virtual int64_t parameter_size(const Shape& data) const = 0;

  void declare_eps(Declaration& d) {
    d.attribute("eps", &eps, "Added to the variance, against division by zero.");
  }
  static void declare_inputs(Declaration& d) {
    d.input("data");
    d.input("gamma", kParameter);
    d.input("beta", kParameter);
  }
  void declare_statistics(Declaration& d, std::string_view spread, Typing typing) {
    d.attribute("output_mean_var", &output_mean_var, "Also return the statistics used.");
    d.output("output");
    if (!output_mean_var) return;
    d.output("mean", std::nullopt, typing);
    d.output(spread, std::nullopt, typing);
  }

  /// The input at `index`, checked and widened.
  Value parameter(const Call& in, size_t index, std::string_view name) const {
    expect_float("data", in[0].dtype());
    expect_shape(name, in[index], {parameter_size(in[0].shape())}, "data ", in[0].shape());
    return widen(in[index]);
  }
  /// x is the data, perhaps reshaped, and the parameters lie along its `channel_axis`.
  Standardized standardize(const Call& in, Value x, int64_t channel_axis, const Ints& axes) const {
    return {x, along_axis(parameter(in, 1, "gamma"), channel_axis, x.rank()),
            along_axis(parameter(in, 2, "beta"), channel_axis, x.rank()), axes, eps};
  }

  void complete_shapes(PartialShapes& shapes) const override {
    ShapePreserving::complete_shapes(shapes);
    const PartialShape& data = shapes.inputs[0];
    if (!data) return;
    const Shape vector{parameter_size(*data)};
    for (size_t i = 1; i < shapes.inputs.size(); ++i) merge(shapes.inputs[i], vector);
  }
  /// Parameters of unknown dtype get that of the data, even if it is a half type.
  bool complete_types(PartialTypes& types) const override {
    for (std::optional<DType>& dtype : types.inputs) dtype = dtype ? dtype : types.inputs[0];
    return false;
  }
};

struct BatchNorm : Normalization {
  double momentum = 0.9;
  bool fix_gamma = true;
  bool use_global_stats = false;
  int64_t axis = 1;

  BatchNorm() { eps = 1e-3; }

  void declare_common(Declaration& d) {
    declare_eps(d);
    d.attribute("momentum", &momentum, "The weight of the past in the running statistics.");
    d.attribute("fix_gamma", &fix_gamma, "Use 1 instead of gamma.");
    d.attribute("use_global_stats", &use_global_stats, "Use running statistics in training too.");
    declare_statistics(d, "var", Typing::kWidened);
    declare_inputs(d);
    d.input("moving_mean", kRunningStatistic);
    d.input("moving_var", kRunningStatistic);
  }
  void declare(Declaration& d) override {
    declare_common(d);
    d.attribute("axis", &axis, "The axis of the channels.");
    d.hint("cudnn_off");
    d.hint("min_calib_range");
    d.hint("max_calib_range");
  }
  int64_t parameter_size(const Shape& data) const override {
    return data[normalize_axis(axis, std::ssize(data))];
  }

  bool complete_types(PartialTypes& /*types*/) const override { return false; }

  /// The output called "var" holds 1 / sqrt(variance + eps), as in 1.9.1.
  virtual Value reported(Value /*variance*/, Value reciprocal_deviation) const {
    return reciprocal_deviation;
  }
  Values outputs(Value y, Value average, Value variance, Value reciprocal_deviation) const {
    if (!output_mean_var) return {y};
    return {y, flat(average), flat(reported(variance, reciprocal_deviation))};
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    const auto channels = [&](Value vector) { return along_axis(vector, axis, x.rank()); };
    Value gamma = parameter(in, 1, "gamma");
    if (fix_gamma) gamma = full_like(gamma, 1);
    const Value beta = channels(parameter(in, 2, "beta"));
    const Value moving_mean = stop_gradient(parameter(in, 3, "moving_mean"));
    const Value moving_var = stop_gradient(parameter(in, 4, "moving_var"));
    if (use_global_stats || !in.mode().training) {
      const Value reciprocal_deviation = 1 / sqrt(moving_var + eps);
      const Value y =
          (widen(x) - channels(moving_mean)) * channels(gamma * reciprocal_deviation) + beta;
      return outputs(cast(y, x.dtype()), moving_mean, moving_var, reciprocal_deviation);
    }
    const Standardized batch(x, channels(gamma), beta, without_axis(axis_range(0, x.rank()), axis),
                             eps);
    const auto blend = [&](size_t input, Value past, Value present) {
      in.update(input, cast(past * momentum + flat(present) * (1 - momentum), in[input].dtype()));
    };
    if (x.size() > 0) {
      blend(3, moving_mean, batch.average);
      blend(4, moving_var, batch.variance);
    }
    return outputs(batch.result, batch.average, batch.variance, batch.reciprocal_deviation);
  }
};

struct RectifiedBatchNorm final : BatchNorm {
  Values lower(Call& in) const override {
    Values results = BatchNorm::lower(in);
    results[0] = relu(results[0]);
    return results;
  }
};

struct SyncBatchNorm final : BatchNorm {
  int64_t ndev = 1;

  void declare(Declaration& d) override {
    declare_common(d);
    d.attribute("ndev", &ndev, "The devices that share their statistics; only 1 can train.");
    d.hint("key");
  }
  Value reported(Value variance, Value /*reciprocal_deviation*/) const override { return variance; }
  Values lower(Call& in) const override {
    if (ndev != 1 && in.mode().training && !use_global_stats) {
      fail_as(ErrorKind::kNotImplemented, "statistics cannot be shared among ndev=", ndev,
              " devices yet. With ndev=1, each device uses its own.");
    }
    return BatchNorm::lower(in);
  }
};

struct LayerNorm final : Normalization {
  int64_t axis = -1;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to standardize.");
    declare_eps(d);
    declare_statistics(d, "std", Typing::kSame);
    declare_inputs(d);
  }
  int64_t parameter_size(const Shape& data) const override {
    return data[normalize_axis(axis, std::ssize(data))];
  }
  Values lower(Call& in) const override {
    const Standardized layer = standardize(in, in[0], axis, {axis});
    if (!output_mean_var) return {layer.result};
    return {layer.result, cast(layer.average, in[0].dtype()), cast(layer.deviation, in[0].dtype())};
  }
};

struct InstanceNorm final : Normalization {
  InstanceNorm() { eps = 1e-3; }

  void declare(Declaration& d) override {
    declare_eps(d);
    declare_inputs(d);
  }
  int64_t parameter_size(const Shape& data) const override {
    expect_rank("data", data, 3);
    return data[1];
  }
  Values lower(Call& in) const override {
    return {standardize(in, in[0], 1, axis_range(2, in[0].rank())).result};
  }
};

struct GroupNorm final : Normalization {
  int64_t num_groups = 1;

  void declare(Declaration& d) override {
    d.attribute("num_groups", &num_groups, "How many groups; each has one gamma and one beta.");
    declare_eps(d);
    declare_statistics(d, "std", Typing::kSame);
    declare_inputs(d);
  }
  void validate() const override {
    require(num_groups >= 1, "num_groups must be positive, not ", num_groups);
  }
  int64_t parameter_size(const Shape& /*data*/) const override { return num_groups; }
  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    expect_rank("data", data, 3);
    require(data[1] % num_groups == 0, "data ", data, " has ", data[1],
            " channels, which num_groups=", num_groups, " does not divide");
    const Shape groups{data[0], num_groups};
    const Value x = reshape(
        in[0], joined(joined(groups, {data[1] / num_groups}), sizes(data, 2, in[0].rank())));
    const Standardized group = standardize(in, x, 1, axis_range(2, x.rank()));
    const Value y = reshape(group.result, data);
    if (!output_mean_var) return {y};
    const auto report = [&](Value statistic) {
      return reshape(cast(statistic, x.dtype()), groups);
    };
    return {y, report(group.average), report(group.deviation)};
  }
};

struct L2Normalization final : ShapePreserving {
  double eps = 1e-10;
  std::string mode = "instance";

  void declare(Declaration& d) override {
    d.attribute("eps", &eps, "Added to the squared length, against division by zero.");
    d.attribute("mode", &mode, "Measure over axis 1, over all but the first, or over the rest.",
                Need::kOptional, "channel|instance|spatial");
    d.input("data");
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    const Value x = widen(in[0]);
    const int64_t first = mode == "spatial" ? 2 : 1;
    expect_rank("data", x.shape(), mode == "instance" ? 1 : first + 1);
    const Ints axes = axis_range(first, mode == "channel" ? 2 : x.rank());
    return {cast(x / sqrt(sum(square(x), axes) + eps), in[0].dtype())};
  }
};

struct LocalResponseNorm final : ShapePreserving {
  double alpha = 1e-4;
  double beta = 0.75;
  double knorm = 2;
  int64_t nsize = 0;

  void declare(Declaration& d) override {
    d.attribute("alpha", &alpha, "The weight of the mean square.");
    d.attribute("beta", &beta, "The exponent of the divisor.");
    d.attribute("knorm", &knorm, "Added to the weighted mean square.");
    d.attribute("nsize", &nsize, "The number of channels in a window.", kRequired);
    d.input("data");
  }
  void validate() const override {
    require(nsize >= 1 && nsize % 2 == 1, "nsize must be positive and odd, not ", nsize);
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    expect_rank("data", in[0].shape(), 2);
    const Value x = widen(in[0]);
    const int64_t channels = x.size(1);
    Ints margins(x.rank(), 0);
    margins[1] = std::min(nsize / 2, channels);
    const Value squares = pad(square(x), margins, margins);
    Value total = slice_axis(squares, 1, 0, channels);
    for (int64_t i = 1; i <= 2 * margins[1]; ++i)
      total = total + slice_axis(squares, 1, i, i + channels);
    const Value base = total * (alpha / static_cast<double>(nsize)) + knorm;
    return {cast(x * power(base, -beta), in[0].dtype())};
  }
};

const Family kFamily([] {
  define<BatchNorm>("BatchNorm BatchNorm_v1 CuDNNBatchNorm",
                    "Standardizes each channel: by the batch in training, which updates the "
                    "running statistics, and by those otherwise.");
  define<RectifiedBatchNorm>("_contrib_BatchNormWithReLU", "BatchNorm, and then relu.");
  define<SyncBatchNorm>("_contrib_SyncBatchNorm", "BatchNorm, on one device.");
  define<LayerNorm>("LayerNorm", "Standardizes along one axis.");
  define<InstanceNorm>("InstanceNorm", "Standardizes each channel of each example.");
  define<GroupNorm>("GroupNorm", "Standardizes each group of channels of each example.");
  define<L2Normalization>("L2Normalization", "Scales to unit Euclidean length.");
  define<LocalResponseNorm>("LRN", "Damps each channel by the energy of its neighbours.");
});

}  // namespace
}  // namespace mxrt::ops
