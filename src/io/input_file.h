#pragma once

#include <vector>

#include "io/file.h"

namespace mxrt::io {

/// A file that any thread, and a forked child, can read at any place. A pipe is first copied to
/// a scratch file.
class InputFile {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }
  /// Throws if the file ends before those bytes do.
  void read(uint64_t offset, uint64_t bytes, void* target) const;
  std::string read(uint64_t offset, uint64_t bytes) const;

 private:
  std::string path_;
  Descriptor file_;
  uint64_t size_ = 0;
};

/// Opens paths that are separated by semicolons. A folder stands for its files, ordered by name.
std::vector<InputFile> open_all(const std::string& paths);

}  // namespace mxrt::io
