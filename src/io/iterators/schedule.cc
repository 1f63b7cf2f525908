#include "io/iterators/schedule.h"

#include <algorithm>
#include <numeric>

namespace mxrt::io {

Schedule::Schedule(const Batching& batching, int64_t sample_count) : batching_(batching) {
  const auto bound = [&](int64_t part) {
    return static_cast<int64_t>(static_cast<__int128>(sample_count) * part / batching.num_parts);
  };
  first_ = bound(batching.part_index);
  count_ = bound(batching.part_index + 1) - first_;
  require(sample_count > 0, "the file holds no samples");
  require(count_ > 0, "num_parts is ", batching.num_parts, ", which leaves none of the ",
          sample_count, " samples for this part");
  require(!batching.drop_short_batch || count_ >= batching.batch_size, "batch_size is ",
          batching.batch_size, ", but there are only ", count_, " samples");
  next_order_ = order_of(0);
}

std::vector<int64_t> Schedule::order_of(int64_t pass) const {
  if (!batching_.shuffle) return {};
  std::vector<int64_t> order(count_);
  std::iota(order.begin(), order.end(), 0);
  std::seed_seq seeds{batching_.seed, batching_.shuffle_anew ? pass : 0};
  std::shuffle(order.begin(), order.end(), std::mt19937_64(seeds));
  return order;
}

void Schedule::begin_pass(int64_t skipped) {
  ++pass_;
  skipped_ = batching_.round_batch && skipped < count_ ? skipped : 0;
  order_ = std::exchange(next_order_, order_of(pass_ + 1));
}

int64_t Schedule::batch_count() const {
  return batching_.drop_short_batch ? count_ / batching_.batch_size
                                    : ceil_div(count_ - skipped_, batching_.batch_size);
}

Selection Schedule::batch(int64_t number) const {
  const int64_t start = skipped_ + number * batching_.batch_size;
  Selection selection;
  for (int64_t place = start; place < start + batching_.batch_size; ++place) {
    const auto& order = place < count_ ? order_ : next_order_;
    selection.positions.push_back(first_ +
                                  (order.empty() ? place % count_ : order[place % count_]));
  }
  selection.pad = std::max<int64_t>(start + batching_.batch_size - count_, 0);
  selection.seeds.resize(batching_.batch_size);
  std::seed_seq{batching_.augmentation_seed.value_or(batching_.seed), batching_.part_index, pass_,
                number}
      .generate(selection.seeds.begin(), selection.seeds.end());
  return selection;
}

}  // namespace mxrt::io
