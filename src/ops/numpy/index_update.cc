// Copies of an array with some of its parts changed.

#include "ops/numpy/shared.h"

namespace mxrt::ops {
namespace {

struct IndexUpdate final : Operator {
  explicit IndexUpdate(Combine combine) : combine(combine) {}
  Combine combine;

  void declare(Declaration& d) override {
    d.input("a");
    d.input("ind", {.typing = Typing::kFree});
    d.input("val");
  }
  Values lower(Call& in) const override {
    const Value a = in[0];
    const Value places = in[1].rank() < 2 ? reshape(in[1], {1, in[1].size()}) : in[1];
    require(places.rank() == 2 && places.size(0) <= a.rank(), "ind has shape ", in[1].shape(),
            ", but needs one row for each of the first axes of a ", a.shape());
    const int64_t depth = places.size(0);
    const Shape leading = sizes(a.shape(), 0, depth);
    const Shape rest = sizes(a.shape(), depth, a.rank());
    // Gathering the numbers of the rows checks the places, and counts negative ones from the end.
    const Value numbers = reshape(iota(a.graph(), element_count(leading)), leading);
    const Value rows = result_of("gather_nd", {numbers, places});
    const Value table = reshape(a, joined({numbers.size()}, rest));
    const Value values = broadcast_to(in[2], joined({places.size(1)}, rest));
    return {reshape(put(table, rows, values, 0, combine), a.shape())};
  }
};

const Family kFamily([] {
  define("_npx_index_add", "Adds val where each column of ind points.", IndexUpdate(Combine::kAdd));
  define("_npx_index_update", "Puts val where each column of ind points.",
         IndexUpdate(Combine::kReplace));
});

}  // namespace
}  // namespace mxrt::ops
