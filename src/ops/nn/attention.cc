// Multi-head attention, whole and as 1.9.1's two products. The projections of those have axes
// (time, batch, features), where each head's query, key and value lie side by side.

#include <cmath>

#include "ir/attention.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

Value divided_by_root(Value x) { return x / std::sqrt(length_of(x, -1)); }

struct Interleaved : Operator {
  explicit Interleaved(bool self) : self(self) {}
  bool self;
  int64_t heads = 0;

  std::string_view packed_name() const { return self ? "queries_keys_values" : "keys_values"; }
  int64_t packed_parts() const { return self ? 3 : 2; }

  void declare_heads(Declaration& d) {
    d.attribute("heads", &heads, "The number of heads.", kRequired);
  }
  void validate() const override { expect_positive("heads", heads); }

  /// One of the projections, with axes (batch * heads, time, features of a head).
  Value projection(std::string_view name, Value x, int64_t parts, int64_t part) const {
    expect_axes(name, x.shape(), 3);
    expect_float(name, x.dtype());
    require(x.size(2) % heads == 0 && x.size(2) / heads % parts == 0, "the last axis of ", name,
            " ", x.shape(), " must hold ", parts, " equal parts for each of heads=", heads);
    const Value all = reshape(x, {x.size(0), x.size(1) * heads, parts, x.size(2) / heads / parts});
    return swap_axes(squeeze(slice_at(all, 2, part), {2}), 0, 1);
  }
};

struct Scores final : Interleaved {
  using Interleaved::Interleaved;

  void declare(Declaration& d) override {
    declare_heads(d);
    if (!self) d.input("queries");
    d.input(packed_name());
  }
  Values lower(Call& in) const override {
    const Value keys = projection(packed_name(), in.inputs().back(), packed_parts(), self ? 1 : 0);
    const Value queries = projection("queries", in[0], self ? 3 : 1, 0);
    require(queries.size(0) == keys.size(0) && queries.size(2) == keys.size(2), "keys_values ",
            in.inputs().back().shape(), " must have the batch of queries ", in[0].shape(),
            ", and twice the features");
    return {matmul(divided_by_root(queries), swap_axes(keys, 1, 2))};
  }
};

struct Mixture final : Interleaved {
  using Interleaved::Interleaved;

  void declare(Declaration& d) override {
    declare_heads(d);
    d.input(packed_name());
    d.input("attention");
  }
  Values lower(Call& in) const override {
    const Value values = projection(packed_name(), in[0], packed_parts(), packed_parts() - 1);
    expect_axes("attention", in[1].shape(), 3);
    const int64_t time = self ? values.size(1) : in[1].size(1);
    expect_shape("attention", in[1], {values.size(0), time, values.size(1)}, packed_name(), " ",
                 in[0].shape(), " with heads=", heads);
    return {reshape(swap_axes(matmul(in[1], values), 0, 1),
                    {time, in[0].size(1), heads * values.size(2)})};
  }
};

struct MultiHead final : Operator {
  int64_t heads = 0;
  bool causal = false;
  bool queries_last = false;
  double dropout = 0;
  bool use_length = false;
  bool use_bias = false;

  void declare(Declaration& d) override {
    d.attribute("heads", &heads, "The number of heads.", kRequired);
    d.attribute("causal", &causal, "Query i sees no key past i.");
    d.attribute(
        "queries_last", &queries_last,
        "With causal: the queries stand for the last keys within each length, as in a cache.");
    d.attribute("dropout", &dropout,
                "In training, the chance that a key's probability is dropped.");
    d.attribute("use_length", &use_length, "Leave out the keys past each example's length.");
    d.attribute("use_bias", &use_bias,
                "Add bias, which broadcasts to (batch, heads, queries, keys), to the scores.");
    for (const char* name : {"query", "key", "value"}) d.input(name);
    d.input("length", {.typing = Typing::kFree, .present = use_length});
    d.input("bias", {.typing = Typing::kFree, .present = use_bias});
  }
  void validate() const override {
    expect_positive("heads", heads);
    require(dropout >= 0 && dropout < 1, "dropout must be at least 0 and below 1, not ", dropout);
    require(causal || !queries_last, "queries_last needs causal=True");
  }
  Values lower(Call& in) const override {
    const Shape& query = in[0].shape();
    expect_axes("query", query, 3);
    expect_axes("key", in[1].shape(), 3);
    expect_float("query", in[0].dtype());
    require(query[2] % heads == 0, "the last axis of query ", query,
            " must divide into heads=", heads);
    expect_shape("key", in[1], {query[0], in[1].size(1), query[2]}, "query ", query);
    expect_shape("value", in[2], in[1].shape(), "key");
    if (use_length) expect_shape("length", in[3], {query[0]}, "query ", query);
    const Value bias = use_bias ? in.inputs().back() : Value();
    if (const Shape scores{query[0], heads, query[1], in[1].size(1)}; bias) {
      expect_float("bias", bias.dtype());
      require(bias.rank() <= 4 && broadcast_shapes(bias.shape(), scores) == scores,
              "bias has shape ", bias.shape(), ", but must broadcast to the scores ", scores);
    }
    const Value lengths =
        use_length ? cast(stop_gradient(in[3]), DType::kInt64)
                   : constant(in.graph(), length_of(in[1], 1), DType::kInt64, {query[0]});
    const auto split = [&](Value x) {
      return reshape(x, {query[0], x.size(1), heads, query[2] / heads});
    };
    const double chance = in.mode().training ? dropout : 0;
    const ir::Attention attention{causal && !queries_last,
                                  1 / std::sqrt(length_of(split(in[0]), -1)), chance,
                                  chance > 0 ? in.graph().new_random_stream() : -1};
    const auto attended = [&](Value added) {
      return reshape(attend(attention, split(in[0]), split(in[1]), split(in[2]), lengths, added),
                     query);
    };
    if (!queries_last || query[1] == 1) return {attended(bias)};
    const Value ends = reshape(minimum(lengths, length_of(in[1], 1)), {query[0], 1, 1});
    const Value last_seen = ends - length_of(in[0], 1) + positions(in[0], 1);
    // A query before the first key is shown that one, against NaN, and is then cleared.
    const Value is_seen = less_equal(iota(in.graph(), in[1].size(1)), maximum(last_seen, 0));
    const Value y =
        attended(select(expand_dims(cast(is_seen, bias ? bias.dtype() : in[0].dtype()), 1),
                        bias ? ir::Operand(bias) : 0, -std::numeric_limits<double>::infinity()));
    return {select(cast(greater_equal(last_seen, 0), y.dtype()), y, 0)};
  }
};

struct DivideByRoot final : ShapePreserving {
  void declare(Declaration& d) override { d.input("data"); }
  Values lower(Call& in) const override {
    return {cast(divided_by_root(as_real(in[0])), in[0].dtype())};
  }
};

const Family kFamily([] {
  define("_contrib_interleaved_matmul_selfatt_qk",
         "The scaled products of queries and keys, as (batch * heads, time, time).", Scores(true));
  define("_contrib_interleaved_matmul_encdec_qk",
         "The scaled products of queries and another sequence's keys.", Scores(false));
  define("_contrib_interleaved_matmul_selfatt_valatt",
         "The values weighted by attention, as (time, batch, features).", Mixture(true));
  define("_contrib_interleaved_matmul_encdec_valatt",
         "Another sequence's values weighted by attention.", Mixture(false));
  define<MultiHead>("_contrib_attention",
                    "Scaled dot-product attention over arrays with axes (batch, time, features). "
                    "A query that sees no key gives zeros.");
  define<DivideByRoot>("_contrib_div_sqrt_dim", "Divides by the root of the last axis's size.");
});

}  // namespace
}  // namespace mxrt::ops
