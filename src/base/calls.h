#pragma once

// Lets a front end fork at a moment when no other thread is inside the library. The child then
// finds no lock taken, neither ours nor a vendor's, and nothing half made.

namespace mxrt {

/// Says for its lifetime whether this thread is inside the library. A thread steps outside to run
/// a user's code or to wait for another process, and may then hold no lock and no engine task.
class CallScope {
 public:
  /// Stepping in waits for a fork that is being prepared.
  explicit CallScope(bool inside);
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

 private:
  bool was_inside_;
};

bool is_inside_call();

/// Waits until the other threads are outside, and keeps them there.
void hold_calls();
/// After the fork, on the same thread.
void resume_calls(bool in_child);

}  // namespace mxrt
