#pragma once

#include "base/context.h"
#include "compiler/backend.h"

namespace mxrt {

/// Restarts the generator of one context, or of all. In the latter case the device number is mixed
/// in, so that replicas of a model do not drop the same units.
void seed_random(uint32_t seed, std::optional<Context> context);

/// The seed of the contexts that have not drawn yet, and for each other its device type and number,
/// its seed and its next stream.
using RandomState =
    std::pair<uint32_t, std::vector<std::tuple<uint8_t, int32_t, uint64_t, uint64_t>>>;
RandomState random_state();
void set_random_state(const RandomState& state);

/// The key for a call that draws from `streams` streams, which no later call will use.
compiler::RandomKey take_random_streams(Context context, int streams);

/// For a scope, this thread's calls take their keys from `keys`, and add those that it lacks. A
/// second scope over the same list so repeats the draws of the first.
class RepeatableDraws {
 public:
  explicit RepeatableDraws(std::vector<compiler::RandomKey>& keys);
  ~RepeatableDraws();
  RepeatableDraws(const RepeatableDraws&) = delete;
  RepeatableDraws& operator=(const RepeatableDraws&) = delete;

  compiler::RandomKey take(Context context, int streams);

 private:
  std::vector<compiler::RandomKey>* keys_;
  size_t taken_ = 0;
  RepeatableDraws* outer_;
};

}  // namespace mxrt
