// The Fourier transform and the count sketch, which together make compact bilinear pooling.

#include <cmath>
#include <numbers>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Complex {
  Value real, imaginary;

  template <class Fn>
  Complex map(const Fn& fn) const {
    return {fn(real), fn(imaginary)};
  }
};

/// exp(-2 pi i j k / n) in row j and column k.
Complex unit_roots(Value like, int64_t rows, int64_t columns) {
  const Value product = expand_dims(iota(like.graph(), rows), 1) * iota(like.graph(), columns);
  const auto n = static_cast<double>(like.size(1));
  const Value angle = cast(mod(product, n), DType::kFloat64) * (-2 * std::numbers::pi / n);
  return {cast(cos(angle), like.dtype()), cast(sin(angle), like.dtype())};
}

/// Transforms each row: a short one as a matrix product, a long one by Cooley and Tukey's split.
Complex transform(const Complex& x) {
  constexpr int64_t kShort = 64;
  const int64_t rows = x.real.size(0);
  const int64_t n = x.real.size(1);
  auto a = static_cast<int64_t>(std::sqrt(length_of(x.real, 1)));
  while (a > 1 && n % a != 0) --a;
  if (n <= kShort || a == 1) {
    const Complex w = unit_roots(x.real, n, n);
    return {exact_matmul(x.real, w.real) - exact_matmul(x.imaginary, w.imaginary),
            exact_matmul(x.real, w.imaginary) + exact_matmul(x.imaginary, w.real)};
  }
  const int64_t b = n / a;
  const auto regrouped = [&](const Complex& z, int64_t outer, const Shape& shape) {
    return z.map([&](Value part) {
      return reshape(swap_axes(reshape(part, {rows, outer, n / outer}), 1, 2), shape);
    });
  };
  const Complex y = transform(regrouped(x, a, {rows * b, a})).map([&](Value part) {
    return reshape(part, {rows, b, a});
  });
  const Complex w = unit_roots(x.real, b, a);
  const Complex turned{y.real * w.real - y.imaginary * w.imaginary,
                       y.real * w.imaginary + y.imaginary * w.real};
  return regrouped(transform(regrouped(turned, b, {rows * a, b})), a, {rows, n});
}

struct Fourier final : Operator {
  explicit Fourier(bool inverse) : inverse(inverse) {}
  bool inverse;

  void declare(Declaration& d) override {
    d.hint("compute_size");
    d.input("data");
  }
  Values lower(Call& in) const override {
    expect_float("data", in[0].dtype());
    const Shape batch = without_axis(in[0].shape(), -1);
    const int64_t rows = element_count(batch);
    const int64_t n = in[0].size(-1);
    const Value x = reshape(widen(in[0]), {rows, n});
    if (!inverse) {
      const Complex y = transform({x, full_like(x, 0)});
      const Value pairs = concat({expand_dims(y.real, 2), expand_dims(y.imaginary, 2)}, 2);
      return {cast(reshape(pairs, joined(batch, {2 * n})), in[0].dtype())};
    }
    require(n % 2 == 0, "the last axis of data ", in[0].shape(), " must hold pairs of numbers");
    const auto part = [&](int64_t first) { return slice(x, {0, first}, {1, 2}, {rows, n / 2}); };
    return {
        cast(reshape(transform({part(0), -part(1)}).real, joined(batch, {n / 2})), in[0].dtype())};
  }
};

struct CountSketch final : Operator {
  int64_t out_dim = 0;

  void declare(Declaration& d) override {
    d.attribute("out_dim", &out_dim, "The size of the result's last axis.", kRequired);
    d.hint("processing_batch_size");
    d.input("data");
    d.input("h", kAnyDType);
    d.input("s");
  }
  void validate() const override { expect_positive("out_dim", out_dim); }
  Values lower(Call& in) const override {
    const int64_t features = in[0].size(-1);
    if (in[1].shape() != Shape{features})
      expect_shape("h", in[1], {1, features}, "data ", in[0].shape());
    expect_shape("s", in[2], in[1].shape(), "h");
    const Shape shape = joined(without_axis(in[0].shape(), -1), {out_dim});
    return {put(constant(in.graph(), 0, in[0].dtype(), shape), flat(in[1]),
                in[0] * flat(stop_gradient(in[2])), -1, Combine::kAdd)};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& data = shapes.inputs[0];
    if (!data || data->empty()) return;
    unify({&shapes.inputs[1], &shapes.inputs[2]});
    for (const size_t i : {1, 2})
      complete_either(shapes.inputs[i], {1, data->back()}, {data->back()});
  }
};

const Family kFamily([] {
  define("_contrib_fft", "The Fourier transform of the last axis, as real and imaginary in turn.",
         Fourier(false));
  define("_contrib_ifft", "The real part of the inverse of fft, not divided by the length.",
         Fourier(true));
  define<CountSketch>("_contrib_count_sketch",
                      "Adds each feature, times its sign in s, to the place that h gives it.");
});

}  // namespace
}  // namespace mxrt::ops
