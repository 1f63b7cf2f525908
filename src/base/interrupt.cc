#include "base/interrupt.h"

#include <atomic>

namespace mxrt {
namespace {

std::atomic<uint64_t> interrupts = 0;
thread_local std::optional<uint64_t> count_at_start;

}  // namespace

void note_interrupt() { ++interrupts; }

void stop_if_interrupted() {
  if (count_at_start && *count_at_start != interrupts.load(std::memory_order_relaxed))
    throw Interrupted();
}

Interruptible::Interruptible(bool enabled) : outer_(count_at_start) {
  count_at_start = enabled ? std::optional(outer_.value_or(interrupts.load())) : std::nullopt;
}

Interruptible::~Interruptible() { count_at_start = outer_; }

}  // namespace mxrt
