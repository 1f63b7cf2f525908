#pragma once

// Descriptors, the names of files, and the errors of system calls.

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace mxrt {

/// A front end raises it as its own error for that `errno` too.
class SystemError : public Error {
 public:
  SystemError(int code, const std::string& message) : Error(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

/// Throws a SystemError for `errno` unless a call has succeeded.
void check_system(bool succeeded);

/// Owns a file descriptor. A negative one stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

/// The path of a `file:` URI. Any other name is its own path.
std::string local_path(const std::string& name);

/// Takes the flags of `open`. It waits for the other end of a pipe.
Descriptor open_file(const std::string& path, int flags);
/// An empty file with no name, in the temporary folder or else in memory.
Descriptor scratch_file();

/// Returns how many bytes came, which is 0 only at the end.
size_t read_some(int descriptor, void* target, size_t most);
void write_all(int descriptor, const void* data, size_t bytes);
/// Copies from the position of one descriptor up to its end.
void copy_rest(int from, int to);

}  // namespace mxrt
