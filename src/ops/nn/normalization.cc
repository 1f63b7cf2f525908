// Layers that rescale by statistics of their input.

#include "ops/nn/normalization.h"

#include <algorithm>

namespace mxrt::ops {
namespace {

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

}  // namespace

Standardized::Standardized(Value x, Value gamma, Value beta, const Ints& axes, double eps) {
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
  result =
      with_gradient(cast(scaled + beta, x.dtype()), {x, gamma, beta, average, reciprocal_deviation},
                    [axes](const Values& inputs, Value /*result*/, Value gradient) {
                      return standardized_gradients(inputs, gradient, axes);
                    });
}

Value BatchNorm::gamma_of(const Call& in) const {
  const Value gamma = parameter(in, 1, "gamma");
  return fix_gamma ? full_like(gamma, 1) : gamma;
}

Values BatchNorm::standardize_by(const Call& in, Value average, Value variance) const {
  const Value x = in[0];
  const auto channels = [&](Value vector) { return along_axis(vector, axis, x.rank()); };
  const Value gamma = gamma_of(in);
  const Value beta = channels(parameter(in, 2, "beta"));
  const Value reciprocal_deviation = 1 / sqrt(variance + eps);
  const Value y = (widen(x) - channels(average)) * channels(gamma * reciprocal_deviation) + beta;
  return outputs(cast(y, x.dtype()), average, variance, reciprocal_deviation);
}

void BatchNorm::update_running_statistics(Call& in, Value average, Value variance) const {
  const auto blend = [&](size_t input, std::string_view name, Value present) {
    const Value past = stop_gradient(parameter(in, input, name));
    if (in[0].size() > 0)
      in.update(input, cast(past * momentum + flat(present) * (1 - momentum), in[input].dtype()));
  };
  blend(3, "moving_mean", average);
  blend(4, "moving_var", variance);
}

Values BatchNorm::lower(Call& in) const {
  const Value x = in[0];
  const Value gamma = gamma_of(in);
  const Value beta = parameter(in, 2, "beta");
  // Weight decay would shrink the unused gamma, which other runtimes then take from the checkpoint.
  if (fix_gamma && in.mode().training) in.update(1, full_like(in[1], 1));
  if (use_global_stats || !in.mode().training) {
    const Value moving_mean = stop_gradient(parameter(in, 3, "moving_mean"));
    return standardize_by(in, moving_mean, stop_gradient(parameter(in, 4, "moving_var")));
  }
  const Standardized batch(x, along_axis(gamma, axis, x.rank()), along_axis(beta, axis, x.rank()),
                           without_axis(axis_range(0, x.rank()), axis), eps);
  update_running_statistics(in, batch.average, batch.variance);
  return outputs(batch.result, batch.average, batch.variance, batch.reciprocal_deviation);
}

namespace {

struct RectifiedBatchNorm final : BatchNorm {
  Values lower(Call& in) const override {
    Values results = BatchNorm::lower(in);
    results[0] = relu(results[0]);
    return results;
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
    d.attribute(
        "num_groups", &num_groups,
        "How many groups. Each has one gamma and one beta, or as in MXNet 2.0 each channel has.");
    declare_eps(d);
    declare_statistics(d, "std", Typing::kSame);
    declare_inputs(d);
  }
  void validate() const override {
    require(num_groups >= 1, "num_groups must be positive, not ", num_groups);
  }
  int64_t parameter_size(const Shape& /*data*/) const override { return num_groups; }
  void complete_shapes(PartialShapes& shapes) const override {
    merge(shapes.inputs[1], shapes.inputs[2]);
    merge(shapes.inputs[2], shapes.inputs[1]);
    if (is_complete(shapes.inputs[1])) {
      ShapePreserving::complete_shapes(shapes);  // NOLINT(bugprone-parent-virtual-call)
    } else {
      Normalization::complete_shapes(shapes);
    }
  }
  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    expect_rank("data", data, 3);
    require(data[1] % num_groups == 0, "data ", data, " has ", data[1],
            " channels, which num_groups=", num_groups, " does not divide");
    const Shape groups{data[0], num_groups};
    const Value x = reshape(
        in[0], joined(joined(groups, {data[1] / num_groups}), sizes(data, 2, in[0].rank())));
    const auto placed = [&](size_t input, std::string_view name) {
      if (in[input].shape() != Shape{data[1]})
        return along_axis(parameter(in, input, name), 1, x.rank());
      expect_float("data", x.dtype());
      return reshape(widen(in[input]), joined({1, num_groups, x.size(2)}, Shape(x.rank() - 3, 1)));
    };
    const Standardized group(x, placed(1, "gamma"), placed(2, "beta"), axis_range(2, x.rank()),
                             eps);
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
    // AlexNet's exponent needs only roots, which are several times faster.
    const Value y = beta == 0.75 ? x / (sqrt(base) * sqrt(sqrt(base))) : x * power(base, -beta);
    return {cast(y, in[0].dtype())};
  }
};

const Family kFamily([] {
  define<BatchNorm>("BatchNorm BatchNorm_v1 CuDNNBatchNorm",
                    "Standardizes each channel: by the batch in training, which updates the "
                    "running statistics, and by those otherwise.");
  define<RectifiedBatchNorm>("_contrib_BatchNormWithReLU", "BatchNorm, and then relu.");
  define<LayerNorm>("LayerNorm", "Standardizes along one axis.");
  define<InstanceNorm>("InstanceNorm", "Standardizes each channel of each example.");
  define<GroupNorm>("GroupNorm", "Standardizes each group of channels of each example.");
  define<L2Normalization>("L2Normalization", "Scales to unit Euclidean length.");
  define<LocalResponseNorm>("LRN", "Damps each channel by the energy of its neighbours.");
});

}  // namespace
}  // namespace mxrt::ops
