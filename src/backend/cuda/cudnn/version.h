#pragma once

#include <optional>
#include <string>

namespace mxrt::cuda {

struct CudnnVersion {
  size_t cudnn = 0;
  size_t cuda = 0;
  std::string path;
};

/// Asks a cuDNN in a process of its own. Once asked, it loads its other files, which stay for good
/// and would serve the next cuDNN too. dlmopen is no way out: with it, 9.29 crashes at exit.
/// Null if the file does not load, or if our program for this is not beside the library.
std::optional<CudnnVersion> ask_cudnn_apart(const std::string& file);

}  // namespace mxrt::cuda
