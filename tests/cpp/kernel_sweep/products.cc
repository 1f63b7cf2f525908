#include "backend/cpu/backend.h"
#include "trial.h"

namespace mxrt::sweep {
namespace {

int64_t draw_size(Trial& t) {
  return t.pick({1, t.between(1, 8), t.between(1, 40), t.between(16, 200), 16 * t.between(1, 16),
                 t.between(128, 1100), t.between(1, 5000)});
}

/// Either way round, perhaps cut out of a wider matrix, and perhaps one for the whole batch.
compiler::View draw_matrices(Trial& t, const Shape& batch, int64_t rows, int64_t columns,
                             DType dtype, bool dense) {
  const bool turned = !dense && t.one_in(2);
  const int64_t leading =
      (turned ? rows : columns) + (!dense && t.one_in(3) ? t.between(1, 70) : 0);
  compiler::View view{
      .shape = batch,
      .strides = Ints(batch.size(), t.one_in(4) ? 0 : leading * (turned ? columns : rows)),
      .dtype = dtype};
  view.shape.insert(view.shape.end(), {rows, columns});
  view.strides.insert(view.strides.end(), {turned ? 1 : leading, turned ? leading : 1});
  return view;
}

int64_t offset_in(const compiler::View& view, int64_t matrix, int64_t row, int64_t column) {
  return (view.rank() > 2 ? matrix * view.strides[0] : 0) + row * view.strides[view.rank() - 2] +
         column * view.strides.back();
}

}  // namespace

void try_product(Trial& t) {
  DType dtype = t.one_in(8) ? DType::kFloat64 : DType::kFloat32;
  if (t.one_in(3) && cpu::has_bfloat16()) dtype = DType::kBfloat16;
  const Shape batch = dtype != DType::kBfloat16 && t.one_in(4) ? Shape{t.between(1, 9)} : Shape{};
  const int64_t count = element_count(batch);
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  do {
    rows = draw_size(t);
    columns = draw_size(t);
    depth = draw_size(t);
  } while (count * rows * columns * depth > t.most_work() / 2 ||
           count * std::max({rows * columns, rows * depth, depth * columns}) > 600'000);

  const bool packed = dtype == DType::kFloat32 && batch.empty() && t.one_in(3);
  const PostOps post_ops{packed && t.one_in(2), packed && t.one_in(2)};
  const compiler::View a = draw_matrices(t, batch, rows, depth, dtype, false);
  const compiler::View b = draw_matrices(t, batch, depth, columns, dtype, packed && t.one_in(2));
  Shape shape = batch;
  shape.insert(shape.end(), {rows, columns});
  compiler::View result = dense_view(shape, compiler::row_major(std::ssize(shape)));
  result.dtype = dtype == DType::kBfloat16 && t.one_in(2) ? DType::kFloat32 : dtype;
  compiler::Step step{ir::MatMul{}, {a, b}, {result}, -1, packed};
  t.announce(join_text("product", packed ? " packed " : " ", dtype, " to ", result.dtype,
                       " a=", a.shape, " by ", a.strides, " b=", b.shape, " by ", b.strides));

  std::vector inputs{t.draw(offset_in(a, count - 1, rows - 1, depth - 1) + 1),
                     t.draw(offset_in(b, count - 1, depth - 1, columns - 1) + 1)};
  for (Numbers& input : inputs) t.spoil(input, false);
  Expected expected(result.size());
  const int64_t sample = (result.size() * depth / 2'000'000) | 1;
  for (int64_t i = 0; i < result.size(); ++i) {
    if ((result.size() - 1 - i) % sample != 0) {
      expected.excuse(i);
      continue;
    }
    const int64_t matrix = i / columns / rows;
    const double* left = &inputs[0][offset_in(a, matrix, i / columns % rows, 0)];
    const double* right = &inputs[1][offset_in(b, matrix, 0, i % columns)];
    for (int64_t k = 0; k < depth; ++k)
      expected.add(i, left[k * a.strides.back()] * right[k * b.strides[b.rank() - 2]]);
    // The sum is rounded once.
    if (result.dtype == DType::kBfloat16 && std::isfinite(expected.values[i]))
      expected.scale[i] += std::abs(expected.values[i]) * 0x1p-8 / 1e-5;
  }
  add_post_ops(t, post_ops, step, inputs, expected);
  Trial::compare(t.run(step, inputs), expected, 1e-5);
}

}  // namespace mxrt::sweep
