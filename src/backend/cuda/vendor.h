#pragma once

// NVIDIA's functions, bound at run time. Their headers come in some 900 MB of wheels, which a build
// should not need, so vendor.def declares what we use.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "base/error.h"

namespace mxrt::cuda {

enum class Library : uint8_t { kDriver, kNvrtc, kCublasLt, kCudnn, kCusolver, kCufft, kNccl };

/// Points the library's functions into a handle from dlopen, or for null at nothing.
void bind(Library library, void* handle);

/// cuDNN or cuBLASLt has turned a call down. The GPU may well be fine.
class LibraryError : public Error {
 public:
  using Error::Error;
};

template <class Signature>
struct Function;

template <class Result, class... Parameters>
struct Function<Result(Parameters...)> {
  /// Throws if the result is a status, and not that of success.
  Result operator()(Parameters... parameters) const {
    if constexpr (std::is_enum_v<Result>) {
      const Result status = attempt(parameters...);
      if (status != Result{}) fail_with(join_text(name, " failed: ", explain(status)), status);
      return status;
    } else {
      return attempt(parameters...);
    }
  }
  Result attempt(Parameters... parameters) const {
    require(address != nullptr, "the NVIDIA library in use lacks ", name);
    return address(parameters...);
  }

  const char* name;
  Result (*address)(Parameters...) = nullptr;
};

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, modernize-avoid-c-arrays,
// performance-enum-size)
#define HANDLE(name, tag) using name = struct tag*;
#define ALIAS(name, type) using name = type;
#define ENUM(name) enum name : int {};
#define CONSTANT(type, name, value) constexpr auto name = static_cast<type>(value);
#define STRUCT(name, members) \
  struct name {               \
    members                   \
  };
#define FUNCTION(library, result, name, suffix, ...) \
  inline Function<result(__VA_ARGS__)> name{#name};
#include "backend/cuda/vendor.def"
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, modernize-avoid-c-arrays,
// performance-enum-size)

std::string explain(CUresult status);
std::string explain(nvrtcResult status);
std::string explain(cublasStatus_t status);
std::string explain(cudnnStatus_t status);
std::string explain(cusolverStatus_t status);
std::string explain(cufftResult status);
std::string explain(ncclResult_t status);

template <class Status>
[[noreturn]] void fail_with(const std::string& message, Status /*status*/) {
  if (std::is_same_v<Status, cudnnStatus_t> || std::is_same_v<Status, cublasStatus_t>)
    throw LibraryError(message);
  fail(message);
}

/// Whether this is a forked child of a process that had started the driver. CUDA does not survive.
bool driver_is_lost();
/// Throws if it is.
void require_driver();
/// To be called once the driver has started.
void watch_for_forks();

template <auto& kDestroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    if (!driver_is_lost()) kDestroy.address(handle);
  }
};

/// A handle that ends with a call of `kDestroy`.
template <class Handle, auto& kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

/// What a function gives back through its first parameter.
template <class Result, class Value, class... Parameters>
Value output_of(const Function<Result(Value*, Parameters...)>& function,
                std::type_identity_t<Parameters>... parameters) {
  Value value{};
  function(&value, parameters...);
  return value;
}

inline CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }
inline std::byte* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace mxrt::cuda
