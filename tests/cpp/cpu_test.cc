#include <gtest/gtest.h>

#include <cmath>

#include "backend/cpu/allocator.h"
#include "backend/cpu/loop/tile.h"
#include "base/philox.h"

namespace mxrt::cpu {
namespace {

using ir::Fn;

TEST(Philox, MatchesTheKnownAnswersOfRandom123) {
  using Words = std::array<uint32_t, 4>;
  EXPECT_EQ(std::to_array(philox(0, 0, 0).words),
            (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(std::to_array(philox(~0ULL, ~0ULL, ~0ULL).words),
            (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(std::to_array(philox(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e).words),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

/// Every 1021st bit pattern, which covers all magnitudes, and the special values.
std::vector<float> all_kinds_of_float() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> numbers{0.0F,
                             -0.0F,
                             1,
                             -1,
                             Limits::infinity(),
                             -Limits::infinity(),
                             Limits::max(),
                             Limits::denorm_min()};
  for (uint64_t bits = 0; bits >> 32U == 0; bits += 1021)
    numbers.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  return numbers;
}

void expect_within_four_ulps(Fn fn, double (*exact)(double)) {
  const std::vector<float> inputs = all_kinds_of_float();
  std::vector<float> results(inputs.size());
  elementwise_function(fn, DType::kFloat32)(results.data(), inputs.data(), nullptr, nullptr,
                                            std::ssize(inputs));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto expected = static_cast<float>(exact(inputs[i]));
    ASSERT_EQ(std::isnan(results[i]), std::isnan(expected)) << "at " << inputs[i];
    ASSERT_EQ(std::isinf(results[i]), std::isinf(expected)) << "at " << inputs[i];
    if (!std::isnan(expected)) {
      ASSERT_FLOAT_EQ(results[i], expected) << "at " << inputs[i];
    }
  }
}

TEST(VectorMath, Exp) { expect_within_four_ulps(Fn::exp, std::exp); }
TEST(VectorMath, Log) { expect_within_four_ulps(Fn::log, std::log); }
TEST(VectorMath, Log1p) { expect_within_four_ulps(Fn::log1p, std::log1p); }
TEST(VectorMath, Tanh) { expect_within_four_ulps(Fn::tanh, std::tanh); }
TEST(VectorMath, Softplus) {
  expect_within_four_ulps(Fn::softplus,
                          [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); });
}
TEST(VectorMath, Erf) { expect_within_four_ulps(Fn::erf, std::erf); }

TEST(VectorMath, FromTheLibrary) {
  const std::vector<std::pair<Fn, double (*)(double)>> functions{
      {Fn::sin, std::sin},       {Fn::cos, std::cos},       {Fn::tan, std::tan},
      {Fn::arcsin, std::asin},   {Fn::arccos, std::acos},   {Fn::arctan, std::atan},
      {Fn::sinh, std::sinh},     {Fn::cosh, std::cosh},     {Fn::arcsinh, std::asinh},
      {Fn::arccosh, std::acosh}, {Fn::arctanh, std::atanh}, {Fn::cbrt, std::cbrt},
      {Fn::expm1, std::expm1},   {Fn::log2, std::log2},     {Fn::log10, std::log10},
      {Fn::erfc, std::erfc}};
  for (const auto& [fn, exact] : functions) expect_within_four_ulps(fn, exact);
}

TEST(Allocator, ReusesAFreedBlockOfAboutTheSameSize) {
  Allocator allocator;
  std::byte* first = allocator.allocate(1'000'000);
  first[0] = std::byte{7};
  allocator.release(first, 1'000'000);
  std::byte* second = allocator.allocate(999'000);
  EXPECT_EQ(second[0], std::byte{7});  // fresh pages would be zero
  allocator.release(second, 999'000);
  allocator.empty_cache();
}

TEST(Allocator, RefusesWhatTheSystemCannotGiveAndCarriesOn) {
  Allocator allocator;
  EXPECT_THROW(allocator.allocate(int64_t{1} << 55), Error);
  std::byte* block = allocator.allocate(4096);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 64, 0);
  allocator.release(block, 4096);
  allocator.empty_cache();
}

}  // namespace
}  // namespace mxrt::cpu
