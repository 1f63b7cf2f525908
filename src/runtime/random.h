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

}  // namespace mxrt
