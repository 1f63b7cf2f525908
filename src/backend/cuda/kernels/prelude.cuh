// Comes before every kernel, after shared.h. What differs between CUDA, HIP and a host compiler is
// all here.

using namespace mxrt;
using namespace mxrt::cuda;

#define KERNEL extern "C" __global__ void __launch_bounds__(kThreads)
// For much state: the assembler would otherwise spill some, to fit more blocks on a multiprocessor.
#define LARGE_KERNEL extern "C" __global__ void __launch_bounds__(kThreads, 1)
#define INLINE __device__ __forceinline__

struct Half {
  unsigned short bits;
};
struct Bfloat16 {
  unsigned short bits;
};

template <class To, class From>
INLINE To bit_cast(From from) {
  union {
    From from;
    To to;
  } both{from};
  return both.to;
}

#ifdef __CUDACC_RTC__
INLINE float from_half(Half x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}
INLINE Half to_half(float x) {
  Half narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
  return narrow;
}
#else
INLINE float from_half(Half x) { return float(bit_cast<_Float16>(x)); }
INLINE Half to_half(float x) { return bit_cast<Half>(_Float16(x)); }
#endif

INLINE Bfloat16 to_bfloat16(float x) {
  Bfloat16 narrow;
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
#else
  const unsigned bits = bit_cast<unsigned>(x);
  narrow.bits = (x != x ? bits | 0x400000u : bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16;
#endif
  return narrow;
}

/// The reach of a shuffle. Some AMD GPUs have wider warps, which does no harm.
constexpr int kWarp = 32;
#ifdef __HIPCC_RTC__
#define SHUFFLE_XOR(x, distance) __shfl_xor(x, distance)
#else
#define SHUFFLE_XOR(x, distance) __shfl_xor_sync(0xFFFFFFFFu, x, distance)
#endif

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kReal = kSame<T, float> || kSame<T, double>;

/// Integers that are out of range wrap, as in NumPy.
template <class To, class From>
INLINE To convert(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kSame<From, Half>) {
    return convert<To>(from_half(x));
  } else if constexpr (kSame<From, Bfloat16>) {
    return convert<To>(bit_cast<float>(unsigned(x.bits) << 16));
  } else if constexpr (kSame<To, Half>) {
    return to_half(float(x));
  } else if constexpr (kSame<To, Bfloat16>) {
    return to_bfloat16(float(x));
  } else if constexpr (kReal<To> || kSame<To, bool>) {
    return To(x);
  } else {
    return To(Long(x));
  }
}

/// Divides `rest`, which is not negative, and returns the remainder.
INLINE int peel(int& rest, Divisor by) {
  const int whole = rest;
  rest = int((__umulhi(unsigned(whole), by.magic) + unsigned(whole)) >> by.shift);
  return whole - rest * int(by.size);
}
INLINE Long peel(Long& rest, Divisor by) {
  if (((rest | by.size) >> 31) == 0) {
    int narrow = int(rest);
    const int remainder = peel(narrow, by);
    rest = narrow;
    return remainder;
  }
  const Long whole = rest;
  rest = whole / by.size;
  return whole - rest * by.size;
}

INLINE Long thread_index() { return Long(blockIdx.x) * kThreads + threadIdx.x; }
INLINE Long smaller(Long a, Long b) { return a < b ? a : b; }

/// Where an element of Lines stands, given its place in row-major order.
struct Position {
  Long outer, along, inner;

  INLINE Position(Long index, const Lines& lines) : outer(index) {
    inner = peel(outer, lines.inner);
    along = peel(outer, lines.length);
  }
  /// The offset of the line's first element.
  INLINE Long line_in(const Lines& lines) const {
    return outer * lines.outer_stride + inner * lines.inner_stride;
  }
  /// The same in a row-major array whose lines have another length.
  INLINE Long dense_line(Long length, const Lines& lines) const {
    return outer * length * lines.inner.size + inner;
  }
};
