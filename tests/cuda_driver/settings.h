// The environment variables that steer the stand-ins. Those of the driver count from cuInit on, and
// the others whenever heuristics are asked.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace stand_in::settings {

inline int64_t number(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoll(text) : otherwise;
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

// The driver takes real NVRTC's images, and launches do nothing.
inline bool load_only() { return number("MXRT_TEST_LOAD_ONLY", 0); }

// Heuristics offer nothing: for cuDNN graphs of several operations, for any cuDNN graph, and for
// products with a bias.
inline bool no_fused_engines() { return number("MXRT_TEST_NO_FUSED_ENGINES", 0); }
inline bool no_engines() { return number("MXRT_TEST_NO_ENGINES", 0); }
inline bool no_bias_epilogue() { return number("MXRT_TEST_NO_BIAS_EPILOGUE", 0); }

}  // namespace stand_in::settings
