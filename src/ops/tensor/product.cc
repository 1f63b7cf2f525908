// Matrix products.

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Product : Operator {
  bool transpose_a = false;
  bool transpose_b = false;
  std::string forward_stype = "None";

  void declare(Declaration& d) override {
    d.attribute("transpose_a", &transpose_a, "Transpose lhs first.");
    d.attribute("transpose_b", &transpose_b, "Transpose rhs first.");
    d.attribute("forward_stype", &forward_stype, "The storage type of the result.", Need::kOptional,
                "None|csr|default|row_sparse");
    d.input("lhs");
    d.input("rhs");
  }
  Value multiply_matrices(const Call& in, Value a, Value b) const {
    if (transpose_a) a = swap_axes(a, -1, -2);
    if (transpose_b) b = swap_axes(b, -1, -2);
    require(a.size(-1) == b.size(-2), "lhs ", in[0].shape(), " with transpose_a=", transpose_a,
            " has ", a.size(-1), " columns, but rhs ", in[1].shape(),
            " with transpose_b=", transpose_b, " has ", b.size(-2), " rows");
    return matmul(a, b);
  }
};

struct Dot final : Product {
  Dispatch dispatch() const override {
    return forward_stype == "None" ? Dispatch::kPlan : Dispatch::kSparse;
  }
  /// x as a matrix that has its first or last axis to itself, and the sizes of the other axes.
  static std::pair<Value, Shape> as_matrix(Value x, bool first) {
    const Shape others = without_axis(x.shape(), first ? 0 : -1);
    const int64_t count = element_count(others);
    return {reshape(x, first ? Shape{x.size(0), count} : Shape{count, x.size(-1)}), others};
  }
  Values lower(Call& in) const override {
    const auto [a, rows] = as_matrix(in[0], transpose_a);
    const auto [b, columns] = as_matrix(in[1], !transpose_b);
    return {reshape(multiply_matrices(in, a, b), joined(rows, columns))};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    const PartialShape& a = shapes.inputs[0];
    const PartialShape& b = shapes.inputs[1];
    if (!a || !b) return;
    const Shape output =
        joined(without_axis(*a, transpose_a ? 0 : -1), without_axis(*b, transpose_b ? -1 : 0));
    if (!output.empty()) merge(shapes.outputs[0], output);
  }
};

struct BatchDot final : Product {
  Values lower(Call& in) const override {
    expect_rank("lhs", in[0].shape(), 3);
    expect_rank("rhs", in[1].shape(), 3);
    require(sizes(in[0].shape(), 0, in[0].rank() - 2) == sizes(in[1].shape(), 0, in[1].rank() - 2),
            "lhs ", in[0].shape(), " and rhs ", in[1].shape(),
            " must agree on all axes but the last two");
    return {multiply_matrices(in, in[0], in[1])};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    PartialShape output = shapes.inputs[0];
    const PartialShape& b = shapes.inputs[1];
    if (!output || !b) return;
    expect_rank("lhs", *output, 3);
    const int64_t rank = std::ssize(*output);
    expect_axes("rhs", *b, rank);
    // 1.9.1 claims nothing until all but the first axis are known.
    if (known_count(*output, 1, rank) == kUnknown || known_count(*b, 1, rank) == kUnknown) return;
    (*output)[rank - 2] = (*output)[rank - (transpose_a ? 1 : 2)];
    output->back() = (*b)[rank - (transpose_b ? 2 : 1)];
    merge(shapes.outputs[0], output);
  }
};

const Family kFamily([] {
  define<Dot>("dot", "Sums products over the last axis of lhs and the first axis of rhs.");
  define<BatchDot>("batch_dot", "A matrix product for each place on the leading axes.");
});

}  // namespace
}  // namespace mxrt::ops
