// Arrays made from attributes alone.

#include <numbers>

#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

struct Making : Operator {
  DType dtype = DType::kFloat32;

  void declare_result(Declaration& d) {
    d.hint("ctx");
    d.attribute("dtype", &dtype, "The dtype of the result.");
    d.output("output", dtype);
  }
  Values ones_on_diagonal(Call& in, int64_t rows, int64_t columns, int64_t k) const {
    const Value row = expand_dims(iota(in.graph(), rows), 1);
    return {cast(equal(row + static_cast<double>(k), iota(in.graph(), columns)), dtype)};
  }
};

struct Eye : Making {
  int64_t rows = 0;
  std::optional<int64_t> columns;
  int64_t k = 0;

  void declare(Declaration& d) override {
    d.attribute("N", &rows, "The number of rows.", kRequired);
    d.attribute("M", &columns, "The number of columns; by default N.");
    d.attribute("k", &k, "The diagonal: positive above the main one, negative below.");
    declare_result(d);
  }
  Values lower(Call& in) const override {
    return ones_on_diagonal(in, rows, columns.value_or(rows), k);
  }
};

struct Tri final : Eye {
  Values lower(Call& in) const override {
    return {result_of("_npi_tril", {full_like(Eye::lower(in)[0], 1)}, {{"k", k}})};
  }
};

struct Identity final : Making {
  Ints shape;

  void declare(Declaration& d) override {
    d.attribute("shape", &shape, "The numbers of rows and of columns.");
    declare_result(d);
  }
  Values lower(Call& in) const override {
    expect_axes("the result", shape, 2);
    return ones_on_diagonal(in, shape[0], shape[1], 0);
  }
};

struct Indices final : Making {
  Indices() { dtype = DType::kInt32; }
  Ints dimensions;

  void declare(Declaration& d) override {
    d.attribute("dimensions", &dimensions, "The shape of the grid.", kRequired);
    declare_result(d);
  }
  Values lower(Call& in) const override {
    const Value grid = constant(in.graph(), 0, dtype, dimensions);
    const Value last = result_of("_contrib_index_array", {grid});
    return {cast(transpose(last, joined({grid.rank()}, axis_range(0, grid.rank()))), dtype)};
  }
};

struct Logspace final : Making {
  double start = 0;
  double stop = 0;
  int64_t num = 0;
  bool endpoint = true;
  double base = 10;

  void declare(Declaration& d) override {
    d.attribute("start", &start, "The first exponent.", kRequired);
    d.attribute("stop", &stop, "The end of the exponents.", kRequired);
    d.attribute("num", &num, "How many numbers.", kRequired);
    d.attribute("endpoint", &endpoint, "Make stop the last exponent.");
    d.attribute("base", &base, "The base.");
    declare_result(d);
  }
  Values lower(Call& in) const override {
    return {cast(power(base, evenly_spaced(in.graph(), start, stop, num, endpoint)), dtype)};
  }
};

/// A sum of cosines.
struct Taper final : Making {
  explicit Taper(std::vector<double> weights) : weights(std::move(weights)) {}
  std::vector<double> weights;
  int64_t points = 0;

  void declare(Declaration& d) override {
    d.attribute("M", &points, "The number of points.", kRequired);
    declare_result(d);
  }
  Values lower(Call& in) const override {
    if (points <= 1) return {constant(in.graph(), 1, dtype, {points == 1 ? 1 : 0})};
    const Value angle =
        evenly_spaced(in.graph(), -std::numbers::pi, std::numbers::pi, points, true);
    Value total = full_like(angle, 0);
    for (size_t i = 0; i < weights.size(); ++i)
      total = total + cos(angle * static_cast<double>(i)) * weights[i];
    return {cast(total, dtype)};
  }
};

const Family kFamily([] {
  define<Tri>("_npi_tri", "Ones on and below a diagonal.");
  define<Eye>("_npi_eye", "A matrix with ones on one diagonal, and zeros elsewhere.");
  define<Identity>("_npi_identity", "The identity matrix.");
  define<Indices>("_npi_indices", "The coordinates of a grid, along a new first axis.");
  define<Logspace>("_npi_logspace", "Powers with evenly spaced exponents.");
  define("_npi_hanning", "Hann's window.", Taper({0.5, 0.5}));
  define("_npi_hamming", "Hamming's window.", Taper({0.54, 0.46}));
  define("_npi_blackman", "Blackman's window.", Taper({0.42, 0.5, 0.08}));
});

}  // namespace
}  // namespace mxrt::ops
