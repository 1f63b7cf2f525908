#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

namespace mxrt {

/// The order of preparations for a fork. Each stage may wait for work that needs the later ones.
enum class ForkStage : uint8_t { kDrain, kTeam, kLock };

struct ForkHandlers {
  std::function<void()> before;
  std::function<void()> in_parent;
  std::function<void()> in_child;
};

void at_fork(ForkStage stage, ForkHandlers handlers);

/// A mutex that lives as long as the process and that a forked child finds unlocked.
/// No other such mutex may be taken while it is held.
std::mutex& new_fork_safe_mutex();

}  // namespace mxrt
