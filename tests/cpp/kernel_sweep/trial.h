#pragma once

// What the sweeps share: random operands, memory that shows a stray access, and the comparison.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>

#include "backend/post_ops.h"

namespace mxrt::sweep {

using Numbers = std::vector<double>;

/// A result by its definition. An element may err by a share of its `scale`, the sum of its terms'
/// magnitudes. With a negative scale it may be anything.
struct Expected {
  explicit Expected(int64_t size) : values(size), scale(size) {}

  void add(int64_t at, double term) {
    values[at] += term;
    if (std::isfinite(term)) scale[at] += std::abs(term);
  }
  void excuse(int64_t at) { scale[at] = -std::numeric_limits<double>::infinity(); }

  Numbers values, scale;
};

/// One random case. Buffers are flat, and a view says where its elements lie in one.
class Trial {
 public:
  Trial(uint64_t seed, int64_t most_work) : seed_(seed), most_work_(most_work), random_(seed) {}

  /// In multiplications.
  int64_t most_work() const { return most_work_; }

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  int64_t pick(const Ints& choices) { return choices[between(0, std::ssize(choices) - 1)]; }

  /// Magnitudes from a half to one, which bfloat16 holds exactly.
  Numbers draw(int64_t count);
  /// Sometimes puts in a few NaNs and infinities, or numbers far larger than the rest.
  void spoil(Numbers& numbers, bool outliers);

  /// Says what is about to run, in case it crashes.
  void announce(const std::string& description) const;
  /// Makes the step's kernel, runs it, and gives its outputs end to end. Each buffer touches a page
  /// that cannot be accessed.
  Numbers run(const compiler::Step& step, const std::vector<Numbers>& inputs);
  /// Throws at the first element that is wrong.
  static void compare(const Numbers& actual, const Expected& expected, double share);

 private:
  uint64_t seed_;
  int64_t most_work_;
  std::mt19937_64 random_;
};

compiler::View dense_view(const Shape& shape, const compiler::Order& order);
/// Fuses the post-ops into a step, appends their operands, and applies them. The filters lie on the
/// last axis.
void add_post_ops(Trial& trial, const PostOps& post_ops, compiler::Step& step,
                  std::vector<Numbers>& inputs, Expected& expected);

void try_convolution(Trial& trial);
void try_borders(Trial& trial);
void try_product(Trial& trial);
void try_recurrence(Trial& trial);

}  // namespace mxrt::sweep
