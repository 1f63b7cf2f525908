#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <future>

#include "ops/registry.h"
#include "runtime/autograd.h"
#include "runtime/invoke.h"
#include "runtime/tape.h"

namespace mxrt {
namespace {

NDArray times(const NDArray& x, double factor, PlanCache* cache = nullptr) {
  const ops::Instance multiply(ops::find_operator("_mul_scalar"), {{"scalar", factor}}, 1,
                               ops::Scalars::kArguments);
  return invoke(multiply, std::array{&x}, {.cache = cache})[0];
}

float first_element(const NDArray& array) {
  float element = 0;
  array.read([&](const std::byte* data) { std::memcpy(&element, data, sizeof element); });
  return element;
}

TEST(PlanCache, ANewNumberNeedsNoNewPlan) {
  PlanCache cache(8);
  const NDArray x = ones({{4}}, {});
  EXPECT_EQ(first_element(times(x, 2, &cache)), 2);
  EXPECT_EQ(first_element(times(x, 3, &cache)), 3);
  EXPECT_EQ(cache.size(), 1);
}

TEST(PlanCache, DropsThePlanUsedLongestAgo) {
  PlanCache cache(2);
  cache.insert("old", std::make_shared<Specialization>());
  cache.insert("idle", std::make_shared<Specialization>());
  cache.find("old");
  cache.insert("new", std::make_shared<Specialization>());
  EXPECT_TRUE(cache.find("old"));
  EXPECT_FALSE(cache.find("idle"));
  EXPECT_TRUE(cache.find("new"));
}

TEST(Invoke, ACallWhoseInputIsBusyReturnsAtOnceAndRunsLater) {
  const NDArray x = zeros({{1}}, {});
  std::promise<engine::Engine::Done> started;
  engine::Engine::get().push_async(
      {{}, std::array{x.variable()}},
      [&](const engine::Engine::Done& done) { started.set_value(done); });
  const engine::Engine::Done finish_writing = started.get_future().get();

  const NDArray y = times(times(x, 2), 3);
  const float late = 7;
  std::memcpy(x.data(), &late, sizeof late);
  finish_writing(nullptr);
  EXPECT_EQ(first_element(y), 42);
}

TEST(Tape, ALongChainIsDifferentiatedAndFreedWithoutRecursion) {
  NDArray x = ones({{1}}, {});
  const NDArray gradient = zeros(x.type(), {});
  mark_variable(x, gradient, GradientRequest::kWrite);
  thread_state().recording = true;
  NDArray y = x;
  for (int i = 0; i < 100'001; ++i) y = times(y, -1);
  thread_state().recording = false;
  backward({y}, {}, true);
  EXPECT_EQ(first_element(gradient), -1);
}

}  // namespace
}  // namespace mxrt
