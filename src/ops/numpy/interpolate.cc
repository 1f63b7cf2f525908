// Piecewise linear interpolation.

#include "ops/numpy/shared.h"
#include "ops/tensor/bisect.h"

namespace mxrt::ops {
namespace {

struct Interpolate final : Promoting {
  std::optional<double> left, right, period;
  bool x_is_scalar = false;
  double x_scalar = 0;

  void declare(Declaration& d) override {
    d.attribute("left", &left, "The result before the first point; by default, its value.");
    d.attribute("right", &right, "The result after the last point; by default, its value.");
    d.attribute("period", &period, "The period of the coordinates, if they have one.");
    d.attribute("x_is_scalar", &x_is_scalar, "Take x_scalar in the place of x.");
    d.attribute("x_scalar", &x_scalar, "The one coordinate to evaluate at.");
    operands(d, x_is_scalar ? "xp fp" : "xp fp x");
  }
  DType result_dtype(DType /*common*/) const override { return DType::kFloat64; }

  /// Adds the points of the neighbouring periods that are nearest.
  static Value continued(Value points, double shift) {
    return concat(
        {slice_at(points, 0, points.size() - 1) - shift, points, slice_at(points, 0, 0) + shift},
        0);
  }
  Values compute(const Call& in, const Values& given) const override {
    Value xp = cast(given[0], DType::kFloat64);
    Value fp = cast(given[1], DType::kFloat64);
    Value x = x_is_scalar ? constant(in.graph(), x_scalar, DType::kFloat64)
                          : cast(given[2], DType::kFloat64);
    require(xp.rank() == 1 && xp.size() > 0 && xp.shape() == fp.shape(),
            "xp and fp must be vectors of one length, but have shapes ", xp.shape(), " and ",
            fp.shape());
    if (period) {
      const double length = std::abs(*period);
      require(length > 0, "period must not be 0");
      const Value order = arg_sort(mod(xp, length), 0, false);
      x = mod(x, length);
      xp = continued(take(mod(xp, length), order, 0), length);
      fp = continued(take(fp, order, 0), 0);
    }
    const auto at = [&](Value points, int64_t i) { return reshape(slice_at(points, 0, i), {}); };
    const int64_t last = xp.size() - 1;
    const Value after = reshape(bisect(expand_dims(xp, 0), reshape(x, {1, x.size()})), x.shape());
    const Value before = maximum(after - 1, 0);
    const Value start = take(xp, before, 0);
    const Value width = take(xp, after, 0) - start;
    const Value share = (x - start) / select(width, width, 1);
    const Value low = take(fp, before, 0);
    // At a point itself, an infinite neighbour must not give NaN.
    Value y = select(equal(x, start), low, low + share * (take(fp, after, 0) - low));
    y = select(greater_equal(x, at(xp, last)), at(fp, last), y);
    y = select(less(x, at(xp, 0)), left && !period ? Operand(*left) : Operand(at(fp, 0)), y);
    return {right && !period ? select(greater(x, at(xp, last)), *right, y) : y};
  }
};

const Family kFamily([] {
  define<Interpolate>("_npi_interp", "Joins the points (xp, fp) by lines, and evaluates at x.");
});

}  // namespace
}  // namespace mxrt::ops
