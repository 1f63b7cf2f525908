#pragma once

// Lets Ctrl-C stop a long call between two of its kernels.

#include <cstdint>
#include <exception>
#include <optional>

namespace mxrt {

/// Not an Error: it goes straight to the caller. The unfinished arrays get an Error that says so.
struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

/// Safe in a signal handler.
void note_interrupt();
/// Throws Interrupted inside an Interruptible of this thread, if one was noted since that began.
void stop_if_interrupted();

/// Only for work that can be dropped halfway, which an update of weights cannot.
class Interruptible {
 public:
  explicit Interruptible(bool enabled);
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  std::optional<uint64_t> outer_;
};

}  // namespace mxrt
