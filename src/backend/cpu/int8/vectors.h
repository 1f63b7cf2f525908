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
inline Bytes low_bytes(Words x) { return bits<Bytes>(_mm512_cvtepi32_epi8(bits<Native>(x))); }
inline Words load_as_pairs(const int8_t* from) {
  return bits<Words>(_mm512_cvtepi8_epi16(load<__m256i>(from)));
}
inline Words multiply_pairs(Words a, Words b) {
  return bits<Words>(_mm512_madd_epi16(bits<Native>(a), bits<Native>(b)));
}
inline Floats greater_or_second(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Floats less_or_second(Floats a, Floats b) { return _mm512_min_ps(a, b); }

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

#endif

// The first few lanes of a vector. Nothing past them is touched.

#if defined(__AVX512BW__)
inline __mmask16 first_lanes(int64_t count) { return static_cast<__mmask16>((1U << count) - 1); }
inline Bytes load_bytes(const uint8_t* from, int64_t count) {
  return count == kLanes ? load<Bytes>(from)
                         : bits<Bytes>(_mm_maskz_loadu_epi8(first_lanes(count), from));
}
inline void store_bytes(uint8_t* to, Bytes x, int64_t count) {
  if (count == kLanes) {
    std::memcpy(to, &x, kLanes);
  } else {
    _mm_mask_storeu_epi8(to, first_lanes(count), bits<__m128i>(x));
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
inline void store_bytes(uint8_t* to, Bytes x, int64_t count) {
  count == kLanes ? std::memcpy(to, &x, kLanes) : std::memcpy(to, &x, count);
}
inline Floats load_floats(const void* from, int64_t count) {
  return count == kLanes ? load<Floats>(from) : load<Floats>(from, 4 * count);
}
inline void store_floats(void* to, Floats x, int64_t count) {
  count == kLanes ? std::memcpy(to, &x, sizeof(x)) : std::memcpy(to, &x, 4 * count);
}
#endif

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
#ifdef __SSE2__
  asm("" : "+v"(sums));  // or GCC computes all products first, and runs out of registers
#endif
}
inline void add_step(Words& sums, Words a, Words b) { add_pairs(sums, a, b); }
inline Words load_step(const int8_t* weights) { return load_as_pairs(weights); }
#endif

}  // namespace
}  // namespace mxrt::cpu::int8
