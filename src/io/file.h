#pragma once

// Reading and writing files. Messages here leave the file's name for the caller to add.

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace mxrt::io {

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// The bytes of a file or of a buffer, read from first to last.
class Source {
 public:
  static Source open(const std::string& path);
  /// The bytes must outlive the source.
  static Source over(std::string_view bytes);

  uint64_t remaining() const { return size_ - position_; }
  /// Throws unless `count` items of `item_bytes` each are left. `what` names them.
  void expect(uint64_t count, uint64_t item_bytes, std::string_view what) const;
  void read(void* target, uint64_t bytes, std::string_view what);
  std::string read_text(uint64_t bytes, std::string_view what);
  template <class T>
  T read(std::string_view what) {
    T value{};
    read(&value, sizeof(T), what);
    return value;
  }

 private:
  File file_;
  std::string_view bytes_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
};

using Sink = std::function<void(const void* data, size_t bytes)>;

/// Gives the file the bytes that `produce` hands to its sink, or on any failure leaves it as it
/// was. A symbolic link is followed, and an existing file keeps its permissions.
void replace_file(const std::string& path, const std::function<void(const Sink&)>& produce);

}  // namespace mxrt::io
