#include "engine/failures.h"

namespace mxrt::engine {

std::shared_ptr<Failure> Failures::find(int64_t begin, int64_t end) const {
  std::shared_ptr<Failure> found;
  for (auto at = spans_.upper_bound(begin); begin < end && at != spans_.end(); ++at) {
    const Span& span = at->second;
    if (span.begin >= end) break;
    if (!span.failure->reported) return span.failure;
    if (span.lasts) found = span.failure;
  }
  return found;
}

void Failures::clear(int64_t begin, int64_t end) {
  auto at = spans_.upper_bound(begin);
  while (begin < end && at != spans_.end() && at->second.begin < end) {
    if (at->second.begin < begin) spans_.emplace(begin, at->second);
    at->second.begin = end;
    if (at->first > end) break;
    at = spans_.erase(at);
  }
}

void Failures::mark(int64_t begin, int64_t end, std::shared_ptr<Failure> failure) {
  clear(begin, end);
  if (begin < end) spans_.emplace(end, Span{begin, std::move(failure), true});
}

void Failures::mark_for_now(int64_t begin, int64_t end, std::shared_ptr<Failure> failure) {
  if (begin >= end || find(begin, end)) return;
  mark(begin, end, std::move(failure));
  spans_.at(end).lasts = false;
}

}  // namespace mxrt::engine
