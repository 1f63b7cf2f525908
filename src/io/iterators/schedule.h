#pragma once

#include <random>

#include "io/iterators/reader.h"

namespace mxrt::io {

/// The samples of one batch.
struct Selection {
  std::vector<int64_t> positions;
  std::vector<uint32_t> seeds;
  int64_t pad = 0;
};

/// Decides which samples make up each batch. That depends on the seeds, and not on timing.
class Schedule {
 public:
  Schedule(const Batching& batching, int64_t sample_count);

  /// Starts the next pass, without the `skipped` samples that the last one ended with.
  void begin_pass(int64_t skipped);
  int64_t batch_count() const;
  Selection batch(int64_t number) const;

 private:
  std::vector<int64_t> order_of(int64_t pass) const;

  Batching batching_;
  int64_t first_;
  int64_t count_;
  int64_t pass_ = -1;
  int64_t skipped_ = 0;
  std::vector<int64_t> order_;
  std::vector<int64_t> next_order_;
};

}  // namespace mxrt::io
