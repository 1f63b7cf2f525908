#include "runtime/sparse/storage_rules.h"

#include <algorithm>

#include "runtime/sparse/pattern.h"

namespace mxrt::sparse {
namespace {

constexpr StorageType kDense = StorageType::kDense;
constexpr StorageType kRowSparse = StorageType::kRowSparse;
constexpr StorageType kCsr = StorageType::kCsr;

bool scalar_keeps_zeros(const ops::Instance& op) {
  const double scalar = op.number("scalar");
  if (is_among(op, "_plus_scalar _minus_scalar _not_equal_scalar")) return scalar == 0;
  if (is_among(op, "_equal_scalar")) return scalar != 0;
  if (is_among(op, "_greater_scalar")) return scalar >= 0;
  if (is_among(op, "_greater_equal_scalar")) return scalar > 0;
  if (is_among(op, "_lesser_scalar")) return scalar <= 0;
  if (is_among(op, "_lesser_equal_scalar")) return scalar < 0;
  return is_among(op, "_mul_scalar _div_scalar _scatter_plus_scalar _scatter_minus_scalar");
}

StorageType product_storage(const ops::Instance& op, StorageType lhs, StorageType rhs) {
  const auto& asked = op.attribute<std::string>("forward_stype");
  if (asked != "None") return storage_named(asked);
  const bool transposed = op.number("transpose_a") != 0;
  if (lhs == kCsr && rhs != kCsr && transposed && op.number("transpose_b") == 0) return kRowSparse;
  return lhs == kDense && rhs == kCsr && !transposed ? kCsr : kDense;
}

bool takes_plain_steps(const ops::Instance& slice) {
  const auto& steps = slice.attribute<ops::OptionalInts>("step");
  return std::all_of(steps.begin(), steps.end(), [](auto step) { return step.value_or(1) == 1; });
}

}  // namespace

bool is_among(const ops::Instance& op, std::string_view names) {
  return join_text(" ", names, " ").find(join_text(" ", op.definition().name, " ")) !=
         std::string::npos;
}

bool keeps_zeros(const ops::Instance& op) {
  if (op.definition().name.ends_with("_scalar") && !is_among(op, "_slice_assign_scalar"))
    return scalar_keeps_zeros(op);
  if (is_among(op, "clip")) return op.number("a_min") <= 0 && op.number("a_max") >= 0;
  if (is_among(op, "_contrib_quadratic")) return op.number("c") == 0;
  return is_among(
      op,
      "abs sign round rint ceil floor trunc fix square sqrt cbrt sin tan arcsin arctan "
      "degrees radians sinh tanh arcsinh arctanh log1p expm1 negative relu _copy "
      "BlockGrad make_loss zeros_like _contrib_round_ste _contrib_sign_ste "
      "elemwise_add elemwise_sub elemwise_mul _grad_add _maximum _minimum _hypot add_n");
}

StorageType result_storage(const ops::Instance& op, const StorageTypes& inputs) {
  if (inputs.empty()) return kDense;
  const StorageType first = inputs.front();
  const StorageType last = inputs.back();
  const bool alike = std::count(inputs.begin(), inputs.end(), first) == std::ssize(inputs);
  if (alike && first == kDense && op.dispatch() == ir::Dispatch::kPlan) return kDense;
  if (is_among(op, "cast_storage")) return storage_named(op.attribute<std::string>("stype"));
  if (is_among(op, "dot")) return product_storage(op, first, last);
  if (is_among(op, "_sparse_retain")) return kRowSparse;
  if (op.definition().name.ends_with("_update")) return first;
  if (is_among(op, "_identity_with_attr_like_rhs")) return last;
  if (is_among(op, "_scatter_elemwise_div")) return first == kRowSparse ? first : kDense;
  if (is_among(op, "elemwise_mul") && (first == kDense || last == kDense))
    return std::max(first, last);
  if (is_among(op, "_square_sum"))
    return first == kRowSparse && op.text("axis") == "(1,)" && op.number("keepdims") != 0 ? first
                                                                                          : kDense;
  if (first == kCsr) {
    if (is_among(op, "add_n")) return kDense;
    if (is_among(op, "broadcast_mul broadcast_div")) return last == kDense ? kCsr : kDense;
    if (is_among(op, "slice")) return takes_plain_steps(op) ? kCsr : kDense;
    if (is_among(op, "take")) return op.number("axis") == 0 ? kCsr : kDense;
    if (is_among(op, "Concat")) return alike && op.number("dim") == 0 ? kCsr : kDense;
  }
  return alike && keeps_zeros(op) ? first : kDense;
}

bool has_row_sparse_gradient(const ops::Instance& op, const StorageTypes& inputs, size_t input) {
  if (inputs[input] == kRowSparse && result_storage(op, inputs) == kRowSparse &&
      !is_among(op, "dot elemwise_mul make_loss"))
    return true;
  if (inputs[input] == kRowSparse && is_among(op, "_square_sum")) return true;
  if (input != 1) return false;
  if (is_among(op, "Embedding _contrib_SparseEmbedding"))
    return op.dispatch() == ir::Dispatch::kSparse;
  return is_among(op, "dot") && inputs[0] == kCsr && op.number("transpose_a") == 0 &&
         op.number("transpose_b") == 0;
}

}  // namespace mxrt::sparse
