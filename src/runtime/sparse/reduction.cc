// Reductions over the stored values.

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/host.h"
#include "runtime/autograd/tape.h"
#include "runtime/call/compute.h"
#include "runtime/sparse/multiply.h"
#include "runtime/sparse/native.h"

namespace mxrt::sparse {
namespace {

using ir::Value;
using ir::Values;

enum class Kind : uint8_t { kSum, kNanSum, kMean, kSquareSum, kNorm1, kNorm2, kMax, kMin };

std::optional<Kind> kind_of(const ops::Instance& op) {
  if (!is_among(op, "sum nansum mean _square_sum norm max min")) return {};
  if (is_among(op, "sum")) return Kind::kSum;
  if (is_among(op, "nansum")) return Kind::kNanSum;
  if (is_among(op, "mean")) return Kind::kMean;
  if (is_among(op, "_square_sum")) return Kind::kSquareSum;
  if (is_among(op, "norm")) return op.number("ord") == 1 ? Kind::kNorm1 : Kind::kNorm2;
  return is_among(op, "max") ? Kind::kMax : Kind::kMin;
}

/// The axes that the operator reduces, in rising order.
Ints reduced_axes(const ops::Instance& op, int64_t rank) {
  const Ints given = is_among(op, "_square_sum")
                         ? op.attribute<Ints>("axis")
                         : op.attribute<std::optional<Ints>>("axis").value_or(Ints());
  const bool exclude = !is_among(op, "norm") && op.number("exclude") != 0;
  Ints axes = axis_range(0, rank);
  erase_if(axes, [&](int64_t axis) {
    const auto is_it = [&](int64_t one) { return normalize_axis(one, rank) == axis; };
    return !given.empty() && std::ranges::any_of(given, is_it) == exclude;
  });
  return axes;
}

/// What a value adds to its total.
Value term(Kind kind, Value value) {
  const bool real = is_float(value.dtype()) || kind == Kind::kNorm1 || kind == Kind::kNorm2;
  const Value x = cast(value, real ? DType::kFloat64 : DType::kInt64);
  if (kind == Kind::kNanSum) return select(is_nan(x), 0, x);
  if (kind == Kind::kNorm1) return abs(x);
  return kind == Kind::kSquareSum || kind == Kind::kNorm2 ? square(x) : x;
}

template <class T>
void find_extremes(const ir::HostArrays& in, const ir::HostArray& out, bool largest) {
  const std::span values = in[0].as<const T>();
  const std::span groups = in[1].as<const int64_t>();
  const std::span best = out.as<T>();
  std::ranges::fill(best, 0);
  for (size_t i = 0; i < values.size(); ++i) best[groups[i]] = values[i];
  for (size_t i = 0; i < values.size(); ++i) {
    T& own = best[groups[i]];
    // These keep a NaN that is their first argument.
    own = largest ? std::max(own, values[i]) : std::min(own, values[i]);
    if (std::isnan(values[i])) own = values[i];
  }
}

class Reduction {
 public:
  Reduction(const Request& request, Kind kind, Ints axes)
      : kind_(kind),
        storage_(request.in[0].storage_type()),
        shape_(request.in[0].shape()),
        axes_(std::move(axes)),
        type_(request.type) {}

  /// Whether each stored row of a row_sparse array gives a row of the result.
  bool keeps_rows() const { return storage_ == StorageType::kRowSparse && axes_[0] != 0; }

  NDArray total(const Parts& parts) const {
    const NDArray terms = compute("summing sparse values", {parts.values}, key(), [&](auto& in) {
      return by_line() ? term(kind_, in[0]) : sum(term(kind_, in[0]), value_axes());
    });
    const NDArray sums = by_line() ? sum_along({terms, parts.pattern}, shape_, axes_[0]) : terms;
    const Ints finish{static_cast<int64_t>(kind_), static_cast<int64_t>(type_.dtype),
                      kind_ == Kind::kMean ? count() : 0};
    return compute("finishing a sparse sum", {sums}, finish,
                   [&](const Values& in) {
                     if (kind_ == Kind::kMean)
                       return cast(in[0] / static_cast<double>(count()), type_.dtype);
                     return cast(kind_ == Kind::kNorm2 ? sqrt(in[0]) : in[0], type_.dtype);
                   })
        .view(0, type_.shape);
  }

  NDArray extreme(const Parts& parts) const {
    const NDArray& values = parts.values;
    if (values.type().size() == 0) return mxrt::zeros(type_, values.context());
    const Ints groups = by_line() ? groups_of(*parts.pattern) : Ints();
    // Where some element is not stored, zero takes part.
    Ints missing(by_line() ? type_.size() : 1, by_line() ? count() : capacity(storage_, shape_));
    for (const int64_t group : groups) --missing[group];
    if (!by_line()) missing[0] -= values.shape()[0];
    const bool largest = kind_ == Kind::kMax;
    return compute("comparing sparse values",
                   {values, as_operand(groups, values), as_operand(missing, values)}, key(),
                   [&](const Values& in) {
                     const Value best =
                         by_line() ? extreme_of_groups(in[0], in[1], in[2].size(), largest)
                                   : reduce(largest ? ir::Reducer::kMax : ir::Reducer::kMin, in[0],
                                            value_axes());
                     return select(cast(greater(in[2], 0), best.dtype()),
                                   largest ? maximum(best, 0) : minimum(best, 0), best);
                   })
        .view(0, type_.shape);
  }

  /// Of a norm or a sum of squares, which is zero wherever the array is.
  NDArray gradient(const Parts& parts, const NDArray& result, const NDArray& head) const {
    const auto for_each_value = [&](const NDArray& x) {
      Shape kept = shape_;
      for (const int64_t axis : axes_) kept[axis] = 1;
      if (keeps_rows())
        return read_items(x, storage_, parts.pattern->indices)
            .view(0, values_shape(storage_, kept, parts.values.shape()[0]));
      if (storage_ == StorageType::kRowSparse) return x.view(0, kept);
      const NDArray flat = x.view(0, {type_.size()});
      return by_line() ? collect(flat, groups_of(*parts.pattern)) : flat;
    };
    std::vector operands{parts.values, for_each_value(head)};
    if (kind_ == Kind::kNorm2) operands.push_back(for_each_value(result));
    const NDArray values = compute("the gradient of a sparse sum", operands,
                                   {static_cast<int64_t>(kind_)}, [&](const Values& in) {
                                     const Value x = widen(in[0]);
                                     const Value slope = kind_ == Kind::kSquareSum ? x * 2
                                                         : kind_ == Kind::kNorm1
                                                             ? sign(x)
                                                             : x / cast(in[2], x.dtype());
                                     return cast(slope * cast(in[1], x.dtype()), in[0].dtype());
                                   });
    return make(storage_, shape_, {values, parts.pattern});
  }

 private:
  /// Whether each row, or each column, of a csr matrix gives an element of the result.
  bool by_line() const { return storage_ == StorageType::kCsr && axes_.size() == 1; }
  /// The axes of the values that are reduced, unless that goes by line.
  Ints value_axes() const {
    if (by_line()) return {};
    return storage_ == StorageType::kCsr ? Ints{0} : axes_;
  }
  Ints key() const {
    Ints key = value_axes();
    key.push_back(static_cast<int64_t>(kind_));
    return key;
  }
  int64_t count() const { return element_count(shape_) / type_.size(); }
  Ints groups_of(const Pattern& pattern) const {
    return axes_[0] == 0 ? pattern.indices : rows_of(pattern.indptr);
  }

  /// No primitive scatters a maximum. A group without values gets zero.
  static Value extreme_of_groups(Value values, Value groups, int64_t count, bool largest) {
    const Value wide = cast(values, is_float(values.dtype()) ? DType::kFloat64 : DType::kInt64);
    const auto compare = [largest](const ir::HostArrays& in, const ir::HostArrays& out) {
      if (is_float(in[0].type.dtype)) return find_extremes<double>(in, out[0], largest);
      find_extremes<int64_t>(in, out[0], largest);
    };
    return cast(ir::on_host({wide, groups}, wide.dtype(), {{count}}, compare)[0], values.dtype());
  }

  Kind kind_;
  StorageType storage_;
  Shape shape_;
  Ints axes_;
  TensorType type_;
};

}  // namespace

NDArray try_reduction(const Request& request) {
  const NDArray& input = request.in[0];
  const std::optional<Kind> kind = kind_of(request.op);
  if (!kind || !input.is_sparse() || input.type().size() == 0) return {};
  const Ints axes = reduced_axes(request.op, std::ssize(input.shape()));
  const bool is_extreme = kind == Kind::kMax || kind == Kind::kMin;
  if (axes.empty() || (request.wants_any() && (is_extreme || kind == Kind::kNanSum))) return {};

  const Reduction reduction(request, *kind, axes);
  const Parts parts = parts_of(input);
  const auto evaluate = [&] {
    if (!reduction.keeps_rows())
      return is_extreme ? reduction.extreme(parts) : reduction.total(parts);
    return converted(make(StorageType::kRowSparse, request.type.shape,
                          {request.apply({parts.values}), parts.pattern}),
                     request.storage);
  };
  if (!request.wants_any()) return evaluate();
  // These gradients read no input, so the operator's own serve.
  if (kind == Kind::kSum || kind == Kind::kMean) {
    return invoke_without_plan(request.op, std::array{&input}, input.context(),
                               [&](const Shape& /*shape*/) { return evaluate(); });
  }
  std::vector results{evaluate()};
  record_rule(
      request.op.name(), std::array{&input}, results,
      [reduction, pattern = parts.pattern, values = Snapshot(parts.values),
       result = Snapshot(results[0].detached())](const std::vector<NDArray>& heads) {
        return std::vector{reduction.gradient({values.get(), pattern}, result.get(), heads[0])};
      });
  return results[0];
}

}  // namespace mxrt::sparse
