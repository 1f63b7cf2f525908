#pragma once

// The vectors of the instruction set that this file is being compiled for.

#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace mxrt::cpu::int8 {
// NOLINTNEXTLINE(google-build-namespaces,cert-dcl59-cpp,misc-anonymous-namespace-in-header)
namespace {  // each instruction set has its own copy

#if defined(__AVX512BW__)
inline constexpr int kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Words [[gnu::vector_size(4 * kLanes)]] = int32_t;
using Floats [[gnu::vector_size(4 * kLanes)]] = float;
using Bytes [[gnu::vector_size(16)]] = uint8_t;

template <class Vector>
Vector load(const void* from, size_t bytes = sizeof(Vector)) {
  Vector vector{};
  std::memcpy(&vector, from, bytes);
  return vector;
}

template <class To, class From>
To bits(From vector) {
  return __builtin_bit_cast(To, vector);
}

#if defined(__AVX512BW__)

using Native = __m512i;
template <bool kSigned>
Words widen(Bytes x) {
  const auto narrow = bits<__m128i>(x);
  return bits<Words>(kSigned ? _mm512_cvtepi8_epi32(narrow) : _mm512_cvtepu8_epi32(narrow));
}
inline Words load_as_pairs(const int8_t* from) {
  return bits<Words>(_mm512_cvtepi8_epi16(load<__m256i>(from)));
}
inline Words multiply_pairs(Words a, Words b) {
  return bits<Words>(_mm512_madd_epi16(bits<Native>(a), bits<Native>(b)));
}
/// Lane i has byte i of each of the three, and one of no account.
inline Words interleave(const uint8_t* first, const uint8_t* second, const uint8_t* third) {
  const auto places =
      bits<Native>(Words{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101);
  const auto repeated = [](const uint8_t* from) {
    return _mm512_broadcast_i32x4(load<__m128i>(from));
  };
  Native all = _mm512_shuffle_epi8(repeated(first), places);
  all = _mm512_mask_shuffle_epi8(all, 0x2222222222222222, repeated(second), places);
  return bits<Words>(_mm512_mask_shuffle_epi8(all, 0x4444444444444444, repeated(third), places));
}
inline Floats greater_or_second(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Floats less_or_second(Floats a, Floats b) { return _mm512_min_ps(a, b); }
/// They are in the order of their bits, and more ports compare integers.
inline Floats less_of_positives(Floats a, Floats b) {
  return bits<Floats>(_mm512_min_epi32(bits<Native>(a), bits<Native>(b)));
}

#elif defined(__AVX2__)

using Native = __m256i;
template <bool kSigned>
Words widen(Bytes x) {
  const auto narrow = bits<__m128i>(x);
  return bits<Words>(kSigned ? _mm256_cvtepi8_epi32(narrow) : _mm256_cvtepu8_epi32(narrow));
}
inline Bytes low_bytes(Words x) {
  const Native halves = _mm256_shuffle_epi8(bits<Native>(x), _mm256_set1_epi32(0x0C080400));
  return bits<Bytes>(
      _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}
inline Words load_as_pairs(const int8_t* from) {
  return bits<Words>(_mm256_cvtepi8_epi16(load<__m128i>(from)));
}
inline Words multiply_pairs(Words a, Words b) {
  return bits<Words>(_mm256_madd_epi16(bits<Native>(a), bits<Native>(b)));
}
inline Floats greater_or_second(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats less_or_second(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats less_of_positives(Floats a, Floats b) {
  return bits<Floats>(_mm256_min_epi32(bits<Native>(a), bits<Native>(b)));
}

#else

using Halves [[gnu::vector_size(16)]] = int16_t;
template <bool kSigned>
Words widen(Bytes x) {
  const auto pairs =
      bits<Halves>(__builtin_shufflevector(x, x, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7));
  const auto repeated = bits<Words>(__builtin_shufflevector(pairs, pairs, 0, 0, 1, 1, 2, 2, 3, 3));
  return kSigned ? repeated >> 24 : repeated & 0xFF;
}
inline Bytes low_bytes(Words x) {
  return Bytes{static_cast<uint8_t>(x[0]), static_cast<uint8_t>(x[1]), static_cast<uint8_t>(x[2]),
               static_cast<uint8_t>(x[3])};
}
inline Words load_as_pairs(const int8_t* from) {
  const auto x = load<Bytes>(from, 8);
  const Bytes twice = __builtin_shufflevector(x, x, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
  return bits<Words>(bits<Halves>(twice) >> 8);
}
inline Words multiply_pairs(Words a, Words b) {
#ifdef __SSE2__
  return bits<Words>(_mm_madd_epi16(bits<__m128i>(a), bits<__m128i>(b)));
#else
  return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}
inline Floats greater_or_second(Floats a, Floats b) { return a > b ? a : b; }
inline Floats less_or_second(Floats a, Floats b) { return a < b ? a : b; }
inline Floats less_of_positives(Floats a, Floats b) { return less_or_second(a, b); }

#endif

// The first few lanes of a vector. Nothing past them is touched.

#if defined(__AVX512BW__)
inline __mmask16 first_lanes(int64_t count) { return static_cast<__mmask16>((1U << count) - 1); }
inline Bytes load_bytes(const uint8_t* from, int64_t count) {
  return count == kLanes ? load<Bytes>(from)
                         : bits<Bytes>(_mm_maskz_loadu_epi8(first_lanes(count), from));
}
using FirstBytes = __mmask64;
inline FirstBytes first_bytes(int64_t count) { return ~uint64_t{0} >> (64 - count); }
/// Of kVectors vectors, the last of which may be short.
template <int kVectors>
void store_low_bytes(uint8_t* to, const Words* x, FirstBytes mask) {
  if constexpr (kVectors == 1) {
    _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask), _mm512_cvtepi32_epi8(bits<Native>(*x)));
  } else {
    // Each quarter gathers four bytes of each vector, and then the quarters are put in order.
    const Native lows = _mm512_set1_epi32(0x0C080400);
    Native all = _mm512_shuffle_epi8(bits<Native>(x[0]), lows);
#pragma GCC unroll 3
    for (int v = 1; v < kVectors; ++v)
      all = _mm512_mask_shuffle_epi8(all, 0x000F000F000F000FULL << 4 * v, bits<Native>(x[v]), lows);
    const Words order{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    all = _mm512_permutexvar_epi32(bits<Native>(order), all);
    if constexpr (kVectors == 2) {
      _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask), _mm512_castsi512_si256(all));
    } else {
      _mm512_mask_storeu_epi8(to, mask, all);
    }
  }
}
inline Floats load_floats(const void* from, int64_t count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
inline void store_floats(void* to, Floats x, int64_t count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), x);
}
#else
inline Bytes load_bytes(const uint8_t* from, int64_t count) {
  using Longs [[gnu::vector_size(16)]] = int64_t;
  return count == kLanes ? bits<Bytes>(Longs{load<int64_t>(from, kLanes)})
                         : load<Bytes>(from, count);
}
using FirstBytes = int64_t;
inline FirstBytes first_bytes(int64_t count) { return count; }
template <int kVectors>
void store_low_bytes(uint8_t* to, const Words* x, FirstBytes count) {
#pragma GCC unroll 2
  for (int v = 0; v < kVectors; ++v, to += kLanes, count -= kLanes) {
    const Bytes bytes = low_bytes(x[v]);
    if (v + 1 < kVectors || count == kLanes) {
      std::memcpy(to, &bytes, kLanes);
    } else {
      std::memcpy(to, &bytes, count);
    }
  }
}
inline Floats load_floats(const void* from, int64_t count) {
  return count == kLanes ? load<Floats>(from) : load<Floats>(from, 4 * count);
}
inline void store_floats(void* to, Floats x, int64_t count) {
  count == kLanes ? std::memcpy(to, &x, sizeof(x)) : std::memcpy(to, &x, 4 * count);
}
#endif

/// Keeps GCC from reordering the work around a sum, after which it runs out of registers.
inline void hold_in_register([[maybe_unused]] Words& sum) {
#ifdef __SSE2__
  asm volatile("" : "+v"(sum));
#endif
}

// Each lane of `sums` gains the products of a's and b's elements in that lane.

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
inline constexpr int kStepDepth = 4;
#ifdef __AVX512VNNI__
#define MXRT_VNNI(name) name " %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b)
#else
#define MXRT_VNNI(name) "%{vex%} " name " %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b)
#endif
// With the intrinsics, GCC 12 copies every sum to another register and back at each step.
inline void add_step(Words& sums, Words a, Words b) { asm(MXRT_VNNI("vpdpbusd")); }
inline void add_pairs(Words& sums, Words a, Words b) { asm(MXRT_VNNI("vpdpwssd")); }
inline Words load_step(const int8_t* weights) { return load<Words>(weights); }
#else
inline constexpr int kStepDepth = 2;
inline void add_pairs(Words& sums, Words a, Words b) {
  sums += multiply_pairs(a, b);
  hold_in_register(sums);
}
inline void add_step(Words& sums, Words a, Words b) { add_pairs(sums, a, b); }
inline Words load_step(const int8_t* weights) { return load_as_pairs(weights); }
#endif

}  // namespace
}  // namespace mxrt::cpu::int8
