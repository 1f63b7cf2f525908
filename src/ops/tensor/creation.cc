// Operators that make an array from attributes alone.

#include <algorithm>
#include <cmath>

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

void declare_dtype(Declaration& d, DType& dtype) {
  d.attribute("dtype", &dtype, "The dtype of the result.");
  d.output("output", dtype);
}

struct Filled final : Shaped {
  explicit Filled(double number) : number(number) {}
  double number;
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    declare_shape(d);
    declare_dtype(d, dtype);
  }
  Values lower(Call& in) const override {
    require(in.mode().numpy_shape || (!shape.empty() && std::ranges::count(shape, 0) == 0),
            "shape ", shape, " is not fully known. For rank 0 or size 0, use mx.np_shape().");
    return {constant(in.graph(), number, dtype, shape)};
  }
};

struct SetValue final : Shaped {
  Scalar value;
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("src", &value, "The number in every element.", kRequired);
    declare_shape(d);
    declare_dtype(d, dtype);
  }
  Values lower(Call& in) const override { return {broadcast_to(in.scalar(value, dtype), shape)}; }
};

struct ZerosByFlag final : Shaped {
  int64_t flag = -1;

  DType dtype() const { return flag == -1 ? DType::kFloat32 : dtype_from_flag(flag); }

  void declare(Declaration& d) override {
    declare_shape(d);
    d.attribute("dtype", &flag, "The number that files give the dtype; -1 stands for float32.");
    d.output("output", dtype());
  }
  Values lower(Call& in) const override { return {constant(in.graph(), 0, dtype(), shape)}; }
};

struct Full final : Shaped {
  DType dtype = DType::kFloat32;
  Scalar value;

  void declare(Declaration& d) override {
    declare_shape(d);
    declare_dtype(d, dtype);
    d.attribute("value", &value, "The number in every element.", kRequired);
  }
  Values lower(Call& in) const override { return {broadcast_to(in.scalar(value, dtype), shape)}; }
};

struct Arange final : Operator {
  double start = 0;
  std::optional<double> stop;
  double step = 1;
  int64_t repeat = 1;
  bool infer_range = false;
  Ints shape;
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("start", &start, "The first number; or, with no stop, the end.", kRequired);
    d.attribute("stop", &stop, "The end, which is left out.");
    d.attribute("step", &step, "The distance between numbers.");
    d.attribute("repeat", &repeat, "How many times each number appears.");
    d.attribute("infer_range", &infer_range,
                "With no stop, take the length from where it is used.");
    d.hint("ctx");
    declare_dtype(d, dtype);
    d.attribute("shape", &shape, "With infer_range: the shape, which inference fills in.");
  }
  bool is_open() const { return infer_range && !stop; }
  int64_t length(double first, bool may_be_empty) const {
    if (is_open()) {
      require(shape.size() == 1, "with infer_range, nothing decides the length. Pass stop.");
      return shape[0];
    }
    const double steps = std::ceil((stop.value_or(start) - first) / step);
    if (may_be_empty && steps < 0 && step != 0) return 0;
    require(steps >= 0 && steps < 0x1p62, "steps of ", step, " do not lead from ", first, " to ",
            stop.value_or(start));
    return element_count({static_cast<int64_t>(steps), repeat});
  }
  void complete_shapes(PartialShapes& shapes) const override {
    if (is_open()) merge(shapes.outputs[0], shape.empty() ? Shape{kUnknown} : shape);
  }
  Values lower(Call& in) const override {
    expect_positive("repeat", repeat);
    const double first = stop || infer_range ? start : 0;
    const Value index =
        iota(in.graph(), length(first, in.mode().numpy_shape)) / static_cast<double>(repeat);
    // For an integer dtype, 1.9.1 truncates start and step rather than each result.
    const DType working = is_float(dtype) ? DType::kFloat64 : DType::kInt64;
    return {cast(cast(index, working) * step + first, dtype)};
  }
};

struct Linspace final : Operator {
  double start = 0;
  double stop = 0;
  int64_t num = 0;
  bool endpoint = true;
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("start", &start, "The first number.", kRequired);
    d.attribute("stop", &stop, "The end.", kRequired);
    d.attribute("num", &num, "How many numbers.", kRequired);
    d.attribute("endpoint", &endpoint, "Make stop the last number.");
    d.hint("ctx");
    declare_dtype(d, dtype);
  }
  Values lower(Call& in) const override {
    return {cast(evenly_spaced(in.graph(), start, stop, num, endpoint), dtype)};
  }
};

struct Eye final : Operator {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t k = 0;
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("N", &rows, "The number of rows.", kRequired);
    d.attribute("M", &columns, "The number of columns; 0 stands for N.");
    d.attribute("k", &k, "The diagonal: positive above the main one, negative below.");
    d.hint("ctx");
    declare_dtype(d, dtype);
  }
  Values lower(Call& in) const override {
    const Value row = expand_dims(iota(in.graph(), rows), 1);
    const Value column = iota(in.graph(), columns == 0 ? rows : columns);
    return {cast(equal(row + static_cast<double>(k), column), dtype)};
  }
};

const Family kFamily([] {
  define("_zeros", "An array of zeros.", Filled(0));
  define("_ones", "An array of ones.", Filled(1));
  define<ZerosByFlag>("_zeros_without_dtype", "An array of zeros.");
  define<SetValue>("_set_value", "Fills out with one number.");
  define<Full>("_full", "An array filled with one number.");
  define<Arange>("_arange", "Numbers a given step apart.");
  define<Linspace>("_linspace", "A given count of evenly spaced numbers.");
  define<Eye>("_eye", "A matrix with ones on one diagonal, and zeros elsewhere.");
});

}  // namespace
}  // namespace mxrt::ops
