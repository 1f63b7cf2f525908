#pragma once

#include <csignal>
#include <optional>

namespace mxrt::cpu {

/// Keeps signals from this thread while it lives, and from the rest of its team for good.
///
/// oneDNN's float32 product points the stack register at a heap buffer once the matrices are deep,
/// so the frame of a signal handler would overwrite whatever lies before that buffer.
class SignalsHeld {
 public:
  SignalsHeld();
  ~SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;

 private:
  std::optional<sigset_t> before_;
};

}  // namespace mxrt::cpu
