#pragma once

// Reading files. Messages here leave the file's name for the caller to add.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace mxrt::io {

struct OpenedFile {
  Descriptor descriptor;
  /// A pipe has none.
  std::optional<uint64_t> size;
};

/// Opens a regular file or a pipe, by its path or its `file:` URI.
OpenedFile open_to_read(const std::string& name);

/// The bytes of a file, a pipe or a buffer, read from first to last.
class Source {
 public:
  static Source open(const std::string& name);
  /// The bytes must outlive the source.
  static Source over(std::string_view bytes);

  uint64_t position() const { return position_; }
  /// How many bytes are left, counted up to `most`. A pipe is read that far ahead.
  uint64_t remaining(uint64_t most);
  /// Throws unless `count` items of `item_bytes` each are left. `what` names them.
  void expect(uint64_t count, uint64_t item_bytes, std::string_view what);
  /// The next bytes, up to `most` of them, which stay unread.
  std::string_view peek(uint64_t most);
  void read(void* target, uint64_t bytes, std::string_view what);
  std::string read_text(uint64_t bytes, std::string_view what);
  template <class T>
  T read(std::string_view what) {
    T value{};
    read(&value, sizeof(T), what);
    return value;
  }

 private:
  /// What is in memory from the position on, after an attempt to make that `bytes`.
  std::string_view ahead(uint64_t bytes);

  OpenedFile file_;
  std::string_view given_;
  std::string buffer_;
  /// The place of the buffer's first byte in the file.
  uint64_t buffer_start_ = 0;
  uint64_t position_ = 0;
};

}  // namespace mxrt::io
