#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <memory>

namespace mxrt::engine {

struct Failure {
  std::exception_ptr error;
  bool reported = false;
};

/// Which bytes of one variable hold a failure instead of data.
class Failures {
 public:
  bool empty() const { return spans_.empty(); }
  /// One in [begin, end), or null.
  std::shared_ptr<Failure> find(int64_t begin, int64_t end) const;
  void clear(int64_t begin, int64_t end);
  /// Until those bytes are cleared.
  void mark(int64_t begin, int64_t end, std::shared_ptr<Failure> failure);
  /// Only until it is reported, for bytes that still hold their old data.
  void mark_for_now(int64_t begin, int64_t end, std::shared_ptr<Failure> failure);

 private:
  struct Span {
    int64_t begin;
    std::shared_ptr<Failure> failure;
    bool lasts;
  };

  /// By their ends. None is empty, and none overlaps another.
  std::map<int64_t, Span> spans_;
};

}  // namespace mxrt::engine
