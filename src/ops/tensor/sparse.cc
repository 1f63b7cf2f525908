// What the operators for sparse arrays mean on dense ones. runtime/sparse has the shortcuts.

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct CastStorage final : ShapePreserving {
  std::string stype;

  void declare(Declaration& d) override {
    d.attribute("stype", &stype, "The storage type of the result.", kRequired,
                "csr|default|row_sparse");
    d.input("data");
  }
  Dispatch dispatch() const override {
    return stype == "default" ? Dispatch::kPlan : Dispatch::kSparse;
  }
  Values lower(Call& in) const override { return {in[0]}; }
};

struct Retain final : ShapePreserving {
  void declare(Declaration& d) override {
    d.input("data");
    d.input("indices", {.typing = Typing::kFree});
  }
  Dispatch dispatch() const override { return Dispatch::kSparse; }
  Values lower(Call& in) const override {
    expect_rank("data", in[0].shape(), 1);
    const Value rows = cast(flat(in[1]), DType::kInt64);
    return {put(full_like(in[0], 0), rows, take(in[0], rows, 0), 0, Combine::kReplace)};
  }
};

struct CountStored final : Operator {
  std::optional<int64_t> axis;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis to count along; both by default.");
    d.input("data");
    d.output("output", DType::kInt64);
  }
  Values lower(Call& in) const override {
    require(in[0].rank() == 2, "data must be a matrix, but has shape ", in[0].shape());
    const Ints axes = axis ? Ints{*axis} : Ints{0, 1};
    return {squeeze(sum(cast(not_equal(in[0], 0), DType::kInt64), axes), axes)};
  }
};

struct SquareSum final : Operator {
  Ints axis;
  bool keepdims = false;
  bool exclude = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axes to sum over; all by default.");
    d.attribute("keepdims", &keepdims, "Keep those axes, with size 1.");
    d.attribute("exclude", &exclude, "Sum over the axes that axis does not name.");
    d.input("data");
  }
  Values lower(Call& in) const override {
    std::vector<bool> named(in[0].rank());
    for (const int64_t one : axis) named[normalize_axis(one, in[0].rank())] = true;
    Ints axes;
    for (int64_t one = 0; one < in[0].rank(); ++one) {
      if (axis.empty() || named[one] != exclude) axes.push_back(one);
    }
    const Value total = cast(sum(square(widen(in[0])), axes), in[0].dtype());
    return {keepdims ? total : squeeze(total, axes)};
  }
};

struct ShiftStored final : ShapePreserving {
  explicit ShiftStored(double sign) : sign(sign) {}
  double sign;
  Scalar scalar{1};

  void declare(Declaration& d) override {
    d.attribute("scalar", &scalar, "The other operand.");
    d.hint("is_int");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value shift = in.scalar(scalar, in[0].dtype());
    return {sign > 0 ? in[0] + shift : in[0] - shift};
  }
};

struct DivideStored final : Operator {
  void declare(Declaration& d) override {
    d.input("lhs");
    d.input("rhs");
  }
  Values lower(Call& in) const override {
    expect_shape("rhs", in[1], in[0].shape(), "lhs");
    return {in[0] / in[1]};
  }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

const Family kFamily([] {
  define<CastStorage>("cast_storage", "A copy with another storage type.");
  define<Retain>("_sparse_retain", "A row_sparse array of only the given rows.");
  define<CountStored>("_contrib_getnnz", "The number of elements that a csr matrix stores.");
  define<SquareSum>("_square_sum", "The sum of squares.");
  define("_scatter_plus_scalar", "Adds a number to the stored elements.", ShiftStored(1));
  define("_scatter_minus_scalar", "Subtracts a number from the stored elements.", ShiftStored(-1));
  define<DivideStored>("_scatter_elemwise_div", "Divides the stored rows of lhs by those of rhs.");
});

}  // namespace
}  // namespace mxrt::ops
