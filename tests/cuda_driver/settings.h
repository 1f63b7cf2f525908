// The environment variables that steer the stand-ins. Those of the driver count from cuInit on, and
// the others whenever heuristics are asked.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace stand_in::settings {

inline int64_t number(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoll(text) : otherwise;
}

// Whether this is one of the variable's words.
inline bool lists(const char* name, std::string_view word) {
  const char* text = std::getenv(name);
  return text &&
         (" " + std::string(text) + " ").find(" " + std::string(word) + " ") != std::string::npos;
}

// As cudnnGetVersion and cublasLtGetVersion give them. By default, cuDNN for CUDA 12 is the last
// that serves a V100.
inline int64_t cudnn_version(int cuda) {
  return number("MXRT_TEST_CUDNN_VERSION", cuda < 13000 ? 91002 : 91900);
}
inline int64_t cublas_version(int cuda) {
  return number("MXRT_TEST_CUBLAS_VERSION", int64_t{cuda} * 10);
}

inline int64_t driver_version() { return number("MXRT_TEST_DRIVER_VERSION", 13000); }
inline int64_t device_count() { return number("MXRT_TEST_DEVICES", 2); }
// As in sm_90.
inline int64_t capability() { return number("MXRT_TEST_CAPABILITY", 90); }
inline int64_t bytes_per_device() { return number("MXRT_TEST_DEVICE_BYTES", int64_t{4} << 30); }
inline int64_t multiprocessors() { return number("MXRT_TEST_MULTIPROCESSORS", 4); }
inline bool peer_access() { return number("MXRT_TEST_PEER_ACCESS", 1); }

// A collective never ends, as when another rank has stopped.
inline bool nccl_stalls() { return number("MXRT_TEST_NCCL_STALLS", 0); }
// The same while NCCL connects, in the function that is named.
inline bool nccl_stalls_in(const char* function) {
  return lists("MXRT_TEST_NCCL_STALLS_IN", function);
}

// Functions that fail, though they are called as they should be: always, or in a capture.
inline bool fails(const char* function) { return lists("MXRT_TEST_FAILING", function); }
inline bool fails_in_capture(std::string_view function) {
  return lists("MXRT_TEST_FAILING_IN_CAPTURE", function);
}
// cuDNN's fused ReLU gives 0 for NaN, whatever it was asked.
inline bool relu_swallows_nan() { return number("MXRT_TEST_RELU_SWALLOWS_NAN", 0); }

// Nothing is compiled, work is done when the host asks after it, and arrays read back as zeros.
inline bool count_only() { return number("MXRT_TEST_COUNT_ONLY", 0); }
// The driver takes real NVRTC's images, and launches do nothing.
inline bool load_only() { return number("MXRT_TEST_LOAD_ONLY", 0) || count_only(); }
// How much of a block or a copy is then written, so that a model of full size needs little memory.
inline size_t touched(size_t bytes) {
  return load_only() ? std::min<size_t>(bytes, 1 << 16) : bytes;
}

// Heuristics offer nothing: for cuDNN graphs of several operations, for any cuDNN graph, and for
// products with a bias.
inline bool no_fused_engines() { return number("MXRT_TEST_NO_FUSED_ENGINES", 0); }
inline bool no_engines() { return number("MXRT_TEST_NO_ENGINES", 0); }
inline bool no_bias_epilogue() { return number("MXRT_TEST_NO_BIAS_EPILOGUE", 0); }

}  // namespace stand_in::settings
