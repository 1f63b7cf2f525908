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
  Values lower(Call& in) const override { return {constant(in.graph(), number, dtype, shape)}; }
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
  DType dtype = DType::kFloat32;

  void declare(Declaration& d) override {
    d.attribute("start", &start, "The first number; or, with no stop, the end.", kRequired);
    d.attribute("stop", &stop, "The end, which is left out.");
    d.attribute("step", &step, "The distance between numbers.");
    d.attribute("repeat", &repeat, "How many times each number appears.");
    d.attribute("infer_range", &infer_range, "Take the length from a Symbol; not supported.");
    d.hint("ctx");
    declare_dtype(d, dtype);
  }
  Values lower(Call& in) const override {
    if (infer_range && !stop)
      fail_as(ErrorKind::kNotImplemented, "infer_range is not supported. Pass stop.");
    require(repeat >= 1, "repeat must be positive, not ", repeat);
    const double first = stop ? start : 0;
    const double steps = std::ceil((stop.value_or(start) - first) / step);
    require(steps >= 0 && steps < 0x1p62, "steps of ", step, " do not lead from ", first, " to ",
            stop.value_or(start));
    const auto count = static_cast<int64_t>(steps);
    // For an integer dtype, 1.9.1 truncates start and step rather than each result.
    const DType working = is_float(dtype) ? DType::kFloat64 : DType::kInt64;
    const Value numbers = cast(cast(iota(in.graph(), count), working) * step + first, dtype);
    return {flat(broadcast_to(expand_dims(numbers, 1), {count, repeat}))};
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
    require(num >= 0, "num must not be negative, but is ", num);
    const auto gaps = static_cast<double>(std::max<int64_t>(endpoint ? num - 1 : num, 1));
    const Value index = cast(iota(in.graph(), num), DType::kFloat64);
    return {cast(select(equal(index, gaps), stop, index * ((stop - start) / gaps) + start), dtype)};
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
  define<Full>("_full", "An array filled with one number.");
  define<Arange>("_arange", "Numbers a given step apart.");
  define<Linspace>("_linspace", "A given count of evenly spaced numbers.");
  define<Eye>("_eye", "A matrix with ones on one diagonal, and zeros elsewhere.");
});

}  // namespace
}  // namespace mxrt::ops
