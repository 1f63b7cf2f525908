#pragma once

// Builds a function once for each instruction set, and picks one at run time.

#include <cstdint>

namespace mxrt::cpu {

enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512 };

/// The best that this processor has, within the limit that ONEDNN_MAX_CPU_ISA sets.
Isa current_isa();

template <auto kBody>
struct Variants;

template <class... Parameters, void (*kBody)(Parameters...)>
struct Variants<kBody> {
  // `flatten` inlines the body and all it calls, so that no shared copy of an inline function is
  // ever compiled for a processor that the program may not run on.
  [[gnu::flatten]] static void baseline(Parameters... arguments) { kBody(arguments...); }
#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx2,fma,f16c")]] static void avx2(Parameters... arguments) {
    kBody(arguments...);
  }
  [[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx2,fma,f16c")]] static void
  avx512(Parameters... arguments) {
    kBody(arguments...);
  }
#endif
};

template <auto kBody>
auto vectorized() {
#ifdef __x86_64__
  if (current_isa() == Isa::kAvx512) return &Variants<kBody>::avx512;
  if (current_isa() == Isa::kAvx2) return &Variants<kBody>::avx2;
#endif
  return &Variants<kBody>::baseline;
}

/// For a body that is written for one instruction set, which the processor must have.
template <auto kBody, Isa kIsa>
auto vectorized() {
#ifdef __x86_64__
  if constexpr (kIsa == Isa::kAvx512) {
    return &Variants<kBody>::avx512;
  } else if constexpr (kIsa == Isa::kAvx2) {
    return &Variants<kBody>::avx2;
  } else
#endif
    return &Variants<kBody>::baseline;
}

/// kLanes elements of T, at any address.
template <class T, int kLanes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops these attributes from an alias
  typedef T Type __attribute__((vector_size(sizeof(T) * kLanes), aligned(sizeof(T)), may_alias));
};

}  // namespace mxrt::cpu
