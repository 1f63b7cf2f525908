// Operators that read or make diagonals and triangles.

#include <algorithm>

#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

/// It is the last axis of the result, and may be empty.
Value diagonal(Value x, int64_t k, int64_t axis1, int64_t axis2) {
  const Ints plane = chosen_axes(Ints{axis1, axis2}, x.rank());
  if (k >= x.size(axis2) || k <= -x.size(axis1) || x.size(axis1) == 0 || x.size(axis2) == 0)
    return constant(x.graph(), 0, x.dtype(), joined(sizes_of(x, other_axes(plane, x.rank())), {0}));
  return result_of("diag", {x}, {{"k", k}, {"axis1", axis1}, {"axis2", axis2}});
}

struct Diagonal final : Operator {
  explicit Diagonal(bool summed) : summed(summed) {}
  bool summed;
  int64_t offset = 0;
  int64_t axis1 = 0;
  int64_t axis2 = 1;

  void declare(Declaration& d) override {
    d.attribute("offset", &offset, "The diagonal: positive above the main one, negative below.");
    d.attribute("axis1", &axis1, "The axis of the rows.");
    d.attribute("axis2", &axis2, "The axis of the columns.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value found = diagonal(in[0], offset, axis1, axis2);
    return {summed ? squeeze(sum(found, {-1}), {-1}) : found};
  }
};

struct AtDiagonal final : Operator {
  explicit AtDiagonal(Value (*body)(Value, int64_t)) : body(body) {}
  Value (*body)(Value, int64_t);
  int64_t k = 0;

  void declare(Declaration& d) override {
    d.attribute("k", &k, "The diagonal: positive above the main one, negative below.");
    d.input("data");
  }
  Values lower(Call& in) const override { return {body(in[0], k)}; }
};

Value spread(Value x, int64_t k) { return result_of("diag", {flat(x)}, {{"k", k}}); }

Value either_way(Value x, int64_t k) {
  require(x.rank() == 1 || x.rank() == 2, "data has shape ", x.shape(), ", but needs 1 or 2 axes");
  return x.rank() == 1 ? spread(x, k) : diagonal(x, k, 0, 1);
}

template <bool kLower>
Value triangle(Value x, int64_t k) {
  if (x.rank() == 1) x = broadcast_to(x, {x.size(), x.size()});
  const Value edge = positions(x, -2) + static_cast<double>(k);
  const Value kept = (kLower ? greater_equal : less_equal)(edge, positions(x, -1));
  return select(cast(kept, x.dtype()), x, 0);
}

Values diagonal_places(const Values& x) {
  require(x[0].rank() >= 2 && std::ranges::count(x[0].shape(), x[0].size(0)) == x[0].rank(),
          "data has shape ", x[0].shape(), ", but needs two or more axes of one size");
  return {broadcast_to(iota(x[0].graph(), x[0].size(0)), {x[0].rank(), x[0].size(0)})};
}

const Family kFamily([] {
  define("_np_diagonal", "A diagonal, as the last axis.", Diagonal(false));
  define("_np_trace", "The sum of a diagonal.", Diagonal(true));
  define("_np_diag", "A diagonal of a matrix, or a matrix with that one.", AtDiagonal(either_way));
  define("_np_diagflat", "A matrix with all the elements on a diagonal.", AtDiagonal(spread));
  define("_npi_tril", "A copy with zeros above a diagonal.", AtDiagonal(triangle<true>));
  define("_npi_triu", "A copy with zeros below a diagonal.", AtDiagonal(triangle<false>));
  define("_npi_diag_indices_from", "The coordinates of the main diagonal.",
         Formula("data", diagonal_places, [](DType /*common*/) { return DType::kInt64; }));
});

}  // namespace
}  // namespace mxrt::ops
