#pragma once

#include "base/context.h"
#include "compiler/backend.h"

namespace mxrt {

/// Restarts the generator of one context, or of all. In the latter case the device number is mixed
/// in, so that replicas of a model do not drop the same units.
void seed_random(uint32_t seed, std::optional<Context> context);

/// The key for a call that draws from `streams` streams, which no later call will use.
compiler::RandomKey take_random_streams(Context context, int streams);

}  // namespace mxrt
