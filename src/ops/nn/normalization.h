#pragma once

// What the layers that rescale by statistics have in common, and batch norm.

#include "ops/tensor/shared.h"

namespace mxrt::ops {

constexpr Port kParameter{.typing = Typing::kWidened};
constexpr Port kRunningStatistic{.typing = Typing::kWidened, .auxiliary = true};

/// x brought to mean 0 and variance 1 over some axes, then scaled and shifted.
struct Standardized {
  /// gamma and beta have the rank and the widened dtype of x.
  Standardized(Value x, Value gamma, Value beta, const Ints& axes, double eps);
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
  Values lower(Call& in) const override;

  /// The outputs for statistics that are given, as vectors.
  Values standardize_by(const Call& in, Value average, Value variance) const;
  void update_running_statistics(Call& in, Value average, Value variance) const;

 private:
  Value gamma_of(const Call& in) const;
};

}  // namespace mxrt::ops
