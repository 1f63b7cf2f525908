#pragma once

#include <chrono>
#include <span>

#include "engine/fence.h"
#include "ir/value.h"

namespace mxrt {

/// Moves memory of one device between ranks. Every rank must make the same calls. Each returns when
/// the work is done, and throws if it has failed or taken too long.
class Transport {
 public:
  /// `to` may be `from`.
  struct Piece {
    const std::byte* from;
    std::byte* to;
    int64_t count;
    DType dtype;
  };
  using Bytes = std::span<std::byte>;

  virtual ~Transport() = default;
  /// Has the next call follow the device's work up to these points. A null one stands for all of
  /// it.
  virtual void follow(std::span<const engine::Fence* const> /*fences*/) {}
  virtual void all_reduce(std::span<const Piece> pieces, ir::Reducer reducer) = 0;
  virtual void broadcast(Bytes bytes, int root) = 0;
  /// Both have an entry for each rank.
  virtual void exchange(std::span<const Bytes> sent, std::span<const Bytes> received) = 0;
};

/// How long a rank waits for the others: MXRT_COLLECTIVE_TIMEOUT, or ten minutes.
std::chrono::duration<double> time_limit();
[[noreturn]] void fail_for_time(std::string_view awaited);

/// Polls until `is_done`, ever more lazily. Unless it is `patient`, it throws at the time limit.
void poll(const std::function<bool()>& is_done, bool patient = false);

}  // namespace mxrt
