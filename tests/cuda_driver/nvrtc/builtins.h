// Comes before every source, and lets g++ compile it: what NVRTC knows without a header.
#pragma once

#include "../kernel_abi.h"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, modernize-avoid-c-arrays)

// `__global__`, `__launch_bounds__` and `__shared__` are left to translate.cc.
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))

using size_t = decltype(sizeof 0);

extern "C" {
__attribute__((visibility("protected"), used)) inline stand_in::Runtime stand_in_runtime;
}
static const stand_in::Index& threadIdx = stand_in_runtime.thread;
static const stand_in::Index& blockIdx = stand_in_runtime.block;
static const stand_in::Index& blockDim = stand_in_runtime.block_size;
static const stand_in::Index& gridDim = stand_in_runtime.grid_size;
constexpr int warpSize = stand_in::kWarpSize;

inline void __syncthreads(int line = __builtin_LINE()) { stand_in_runtime.barrier(line); }
inline void __threadfence() {}
inline void __threadfence_system() {}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned long long>(a) * b >> 32;
}

// Narrower integers are promoted, as they are by CUDA's overloads, and structs are refused.
template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int lane_mask) -> decltype(+value) {
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  auto promoted = +value;
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &promoted, sizeof promoted);
  bits = stand_in_runtime.shuffle(mask, bits, (thread ^ lane_mask) % warpSize);
  __builtin_memcpy(&promoted, &bits, sizeof promoted);
  return promoted;
}

#define STAND_IN_ATOMIC_ADD(T)              \
  inline T atomicAdd(T* address, T value) { \
    const T old = *address;                 \
    *address = old + value;                 \
    return old;                             \
  }
STAND_IN_ATOMIC_ADD(int)
STAND_IN_ATOMIC_ADD(unsigned)
STAND_IN_ATOMIC_ADD(unsigned long long)
STAND_IN_ATOMIC_ADD(float)
STAND_IN_ATOMIC_ADD(double)

#define STAND_IN_UNARY(name)        \
  double name(double) asm(#name);   \
  float name(float) asm(#name "f"); \
  float name##f(float) asm(#name "f");
#define STAND_IN_BINARY(name)              \
  double name(double, double) asm(#name);  \
  float name(float, float) asm(#name "f"); \
  float name##f(float, float) asm(#name "f");
// clang-format off
STAND_IN_UNARY(floor) STAND_IN_UNARY(ceil) STAND_IN_UNARY(trunc) STAND_IN_UNARY(round)
STAND_IN_UNARY(rint) STAND_IN_UNARY(fabs) STAND_IN_UNARY(sqrt) STAND_IN_UNARY(cbrt)
STAND_IN_UNARY(exp) STAND_IN_UNARY(expm1) STAND_IN_UNARY(log) STAND_IN_UNARY(log1p)
STAND_IN_UNARY(log2) STAND_IN_UNARY(log10) STAND_IN_UNARY(sin) STAND_IN_UNARY(cos)
STAND_IN_UNARY(tan) STAND_IN_UNARY(asin) STAND_IN_UNARY(acos) STAND_IN_UNARY(atan)
STAND_IN_UNARY(sinh) STAND_IN_UNARY(cosh) STAND_IN_UNARY(tanh) STAND_IN_UNARY(asinh)
STAND_IN_UNARY(acosh) STAND_IN_UNARY(atanh) STAND_IN_UNARY(erf) STAND_IN_UNARY(erfc)
STAND_IN_UNARY(lgamma) STAND_IN_UNARY(tgamma)
STAND_IN_BINARY(pow) STAND_IN_BINARY(hypot) STAND_IN_BINARY(atan2) STAND_IN_BINARY(fmod)
STAND_IN_BINARY(fmin) STAND_IN_BINARY(fmax) STAND_IN_BINARY(copysign)
template <class T> T sinpi(T x) { return static_cast<T>(sin(x * 3.141592653589793)); }
template <class T> T cospi(T x) { return static_cast<T>(cos(x * 3.141592653589793)); }
// clang-format on

namespace stand_in {
template <class... Parameters>
struct Signature {
  static constexpr Parameter kParameters[] = {{sizeof(Parameters), alignof(Parameters)}..., {}};

  template <auto kFunction>
  static void call(void* const* arguments) {
    Call{kFunction, *static_cast<Parameters*>(*arguments++)...};
  }

  // Braces evaluate from left to right, and a function's arguments need not.
  struct Call {
    // NOLINTNEXTLINE(google-explicit-constructor): it stands for a call
    Call(void (*function)(Parameters...), const Parameters&... values) { function(values...); }
  };
};

template <auto kFunction, class... Parameters>
constexpr Kernel describe(void (* /*deduces*/)(Parameters...), unsigned most_threads = 1024,
                          unsigned /*least_blocks*/ = 0) {
  using Its = Signature<Parameters...>;
  return {Its::template call<kFunction>, Its::kParameters, sizeof...(Parameters), most_threads};
}

}  // namespace stand_in

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, modernize-avoid-c-arrays)
