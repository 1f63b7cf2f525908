// Holds every line of vendor.def against NVIDIA's headers. It passes by compiling.

// First, since NVIDIA's headers turn some of its names into macros.
#include "backend/cuda/vendor.h"

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <nccl.h>
#include <nvrtc.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

// NOLINTBEGIN(bugprone-macro-parentheses, modernize-avoid-c-arrays, performance-enum-size)

// The wheels of these two are large, so their lines are checked only where the headers are at hand.
#if __has_include(<cusolver_common.h>) && __has_include(<cufft.h>)
#include <cufft.h>
#include <cusolver_common.h>
#define IF_OPTIONAL_HEADERS(...) __VA_ARGS__
#else
enum cusolverStatus_t : int;
enum cufftResult : int;
#define IF_OPTIONAL_HEADERS(...)
#endif
#define IF_Driver(...) __VA_ARGS__
#define IF_Nvrtc IF_Driver
#define IF_CublasLt IF_Driver
#define IF_Cudnn IF_Driver
#define IF_Nccl IF_Driver
#define IF_Cusolver IF_OPTIONAL_HEADERS
#define IF_Cufft IF_OPTIONAL_HEADERS

namespace {

namespace ours = mxrt::cuda;

#define QUOTED(text) #text
#define EXPANDED(name) std::string_view(QUOTED(name))

#define HANDLE(name, tag) static_assert(std::is_same_v<name, tag*>);
#define ALIAS(name, type) static_assert(std::is_same_v<name, ours::name>);
#define ENUM(name) static_assert(std::is_enum_v<name> && sizeof(name) == sizeof(ours::name));
#define CONSTANT(type, name, value)                      \
  static_assert(static_cast<int>(name) == value, #name); \
  static_assert(!std::is_enum_v<type> || std::is_same_v<decltype(name), type>, #name);
#define STRUCT(name, members)                                                                 \
  static_assert((sizeof(name) == sizeof(ours::name) || std::is_same_v<name, ncclConfig_t>) && \
                alignof(name) == alignof(ours::name));
#define FUNCTION(library, result, name, suffix, ...)                                      \
  IF_##library(static_assert(std::is_same_v<decltype(name), result(__VA_ARGS__)>, #name); \
               static_assert(EXPANDED(name) == #name #suffix, #name);)
// Drivers before 570 lack its second version, and all have the first, with the same signature.
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;
#include "backend/cuda/vendor.def"

#define MEMBER(name, member)                                              \
  static_assert(offsetof(name, member) == offsetof(ours::name, member) && \
                sizeof(name::member) == sizeof(ours::name::member))
MEMBER(cublasLtMatmulHeuristicResult_t, algo);
MEMBER(cublasLtMatmulHeuristicResult_t, workspaceSize);
MEMBER(cublasLtMatmulHeuristicResult_t, state);
MEMBER(cublasLtMatmulHeuristicResult_t, wavesCount);
MEMBER(ncclConfig_t, size);
MEMBER(ncclConfig_t, magic);
MEMBER(ncclConfig_t, version);
MEMBER(ncclConfig_t, blocking);

}  // namespace

// NOLINTEND(bugprone-macro-parentheses, modernize-avoid-c-arrays, performance-enum-size)
