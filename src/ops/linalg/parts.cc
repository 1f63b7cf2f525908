// Operators that move a diagonal or a triangle between a square matrix and a vector.

#include <cmath>

#include "ops/linalg/matrix.h"

namespace mxrt::ops {
namespace {

struct Part : Operator {
  explicit Part(bool triangular) : triangular(triangular) {}
  bool triangular;
  int64_t offset = 0;
  bool is_lower = true;

  void declare(Declaration& d) override {
    d.attribute("offset", &offset, "The diagonal: positive above the main one, negative below.");
    if (triangular)
      d.attribute("lower", &is_lower, "With an offset of 0, which triangle is meant.");
    d.input("A");
  }
  void validate() const override {
    constexpr int64_t kLimit = int64_t{1} << 30;
    require(offset > -kLimit && offset < kLimit, "offset must be below ", kLimit, " in size");
  }
  /// Where the part's elements lie in a flattened matrix. An upper triangle goes column by column.
  Value places(Graph& graph, int64_t side) const {
    const int64_t length = side - std::abs(offset);
    Value major = iota(graph, triangular ? length * (length + 1) / 2 : length);
    Value minor = major;
    if (triangular) {
      major = cast((sqrt(cast(major, DType::kFloat64) * 8 + 1) - 1) / 2, DType::kInt64);
      minor = minor - major * (major + 1) / 2;
    }
    major = major + static_cast<double>(std::abs(offset));
    const auto stride = static_cast<double>(side);
    return offset < 0 || (offset == 0 && is_lower) ? major * stride + minor
                                                   : minor * stride + major;
  }
};

struct Extract : Part {
  using Part::Part;

  Values lower(Call& in) const override {
    expect_square("A", in[0]);
    const int64_t side = in[0].size(-1);
    require(std::abs(offset) < side, "A ", in[0].shape(), " has no diagonal at offset=", offset);
    const Value rows = reshape(in[0], joined(batch_of(in[0]), {side * side}));
    return {take(rows, places(in.graph(), side), -1)};
  }
};

struct Make final : Part {
  using Part::Part;

  Values lower(Call& in) const override {
    expect_rank("A", in[0].shape(), 1);
    const int64_t count = in[0].size(-1);
    const auto root = static_cast<int64_t>(std::sqrt(2 * length_of(in[0], -1)));
    require(!triangular || root * (root + 1) / 2 == count, "the last axis of A ", in[0].shape(),
            " does not have the size of a triangle");
    const int64_t side = (triangular ? root : count) + std::abs(offset);
    const Shape batch = without_axis(in[0].shape(), -1);
    const Value zeros = constant(in.graph(), 0, in[0].dtype(), joined(batch, {side * side}));
    return {reshape(put(zeros, places(in.graph(), side), in[0], -1, Combine::kReplace),
                    joined(batch, {side, side}))};
  }
};

struct SumLogDiagonal final : Extract {
  SumLogDiagonal() : Extract(false) {}

  void declare(Declaration& d) override { d.input("A"); }
  Values lower(Call& in) const override {
    return {cast(squeeze(sum(log(widen(Extract::lower(in)[0])), {-1}), {-1}), in[0].dtype())};
  }
};

const Family kFamily([] {
  define("_linalg_extractdiag linalg_extractdiag", "A diagonal, as a vector.", Extract(false));
  define("_linalg_extracttrian linalg_extracttrian", "A triangle, as a vector.", Extract(true));
  define("_linalg_makediag linalg_makediag", "Zeros with the given diagonal.", Make(false));
  define("_linalg_maketrian linalg_maketrian", "Zeros with the given triangle.", Make(true));
  define<SumLogDiagonal>("_linalg_sumlogdiag linalg_sumlogdiag",
                         "The sum of the logarithms of the diagonal.");
});

}  // namespace
}  // namespace mxrt::ops
