#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <future>

#include "backend/cpu/backend.h"
#include "ops/registry.h"
#include "runtime/autograd/autograd.h"
#include "runtime/autograd/tape.h"
#include "runtime/call/invoke.h"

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

void put(PlanCache& cache, std::string key, std::shared_ptr<const Specialization> plan,
         int64_t bytes) {
  cache.find_or_make(std::move(key), [&] { return PlanCache::Made{plan, bytes}; });
}

TEST(PlanCache, ANewNumberNeedsNoNewPlan) {
  PlanCache cache;
  const NDArray x = ones({{4}}, {});
  EXPECT_EQ(first_element(times(x, 2, &cache)), 2);
  EXPECT_EQ(first_element(times(x, 3, &cache)), 3);
  EXPECT_EQ(cache.size(), 1);
}

TEST(PlanCache, DropsThePlanUsedLongestAgo) {
  PlanCache cache({}, 2);
  put(cache, "old", std::make_shared<Specialization>(), 0);
  put(cache, "idle", std::make_shared<Specialization>(), 0);
  cache.find("old");
  put(cache, "new", std::make_shared<Specialization>(), 0);
  EXPECT_TRUE(cache.find("old"));
  EXPECT_FALSE(cache.find("idle"));
  EXPECT_TRUE(cache.find("new"));
}

TEST(PlanCache, KeepsFewLargePlansUnlessTheyComeBack) {
  PlanCache cache;
  const auto misses = [&] {
    int count = 0;
    for (const char* key : {"a", "b", "c", "d", "e"}) {
      if (cache.find(key)) continue;
      put(cache, key, std::make_shared<Specialization>(), int64_t{20} << 20);
      ++count;
    }
    return count;
  };
  EXPECT_EQ(misses(), 5);
  EXPECT_EQ(cache.size(), 2);
  EXPECT_EQ(misses(), 3);
  EXPECT_EQ(misses(), 0);
}

TEST(PlanCache, ThreadsThatMissTogetherCompileOnce) {
  PlanCache cache;
  std::atomic<int> compiled = 0;
  const auto ask = [&] {
    return cache.find_or_make("key", [&] {
      ++compiled;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return PlanCache::Made{std::make_shared<Specialization>(), 0};
    });
  };
  auto other = std::async(std::launch::async, ask);
  const auto own = ask();
  EXPECT_EQ(other.get(), own);
  EXPECT_EQ(compiled, 1);
}

TEST(PlanCache, BoundsTheBytesOfReusedPlans) {
  PlanCache cache;
  for (int i = 0; i < 100; ++i) {
    put(cache, std::to_string(i), std::make_shared<Specialization>(), int64_t{100} << 20);
    cache.find(std::to_string(i));
  }
  EXPECT_EQ(cache.size(), 6);  // five fit, and the latest was new when room was made
}

TEST(Invoke, ACallWhoseInputIsBusyReturnsAtOnceAndRunsLater) {
  const NDArray x = zeros({{1}}, {});
  std::promise<engine::Engine::Done> started;
  engine::Engine::get().push_async(
      {{}, std::array{x.region()}},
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

constexpr int64_t kLength = int64_t{1} << 18;
constexpr int64_t kBytes = 4 * kLength;

NDArray new_variable() {
  NDArray variable = ones({{kLength}}, {});
  mark_variable(variable, zeros_like(variable), GradientRequest::kWrite);
  return variable;
}

NDArray recorded_product(const NDArray& a, const NDArray& b) {
  const StateScope scope;
  thread_state().recording = true;
  return invoke("elemwise_mul", {a, b})[0];
}

TEST(Tape, AWriteCopiesAnArrayOnceForAllCallsThatReadItAndOnlyWhileTheyDo) {
  const NDArray x = new_variable();
  NDArray factor = ones(x.type(), {});
  const std::vector heads{recorded_product(x, factor), recorded_product(x, factor)};
  const int64_t before = cpu::bytes_in_use();
  add_into(factor, factor);
  add_into(factor, factor);
  EXPECT_EQ(cpu::bytes_in_use() - before, kBytes);
  backward(heads, {}, false);
  add_into(factor, factor);
  EXPECT_EQ(cpu::bytes_in_use(), before);
  EXPECT_EQ(first_element(x.entry().node->gradient), 2);
}

TEST(Tape, LentMemoryIsCopiedAgainOnlyWhenItHasChanged) {
  const NDArray x = new_variable();
  const NDArray factor = ones(x.type(), {});
  auto* lent = reinterpret_cast<float*>(factor.expose());
  const int64_t before = cpu::bytes_in_use();
  std::vector<NDArray> heads;
  for (const float value : {1.F, 1.F, 1.F, 10.F, 10.F}) {
    *lent = value;
    heads.push_back(recorded_product(x, factor));
  }
  EXPECT_EQ(cpu::bytes_in_use() - before, (std::ssize(heads) + 2) * kBytes);
  *lent = 0;
  backward(heads, {}, false);
  EXPECT_EQ(first_element(x.entry().node->gradient), 23);
}

TEST(Tape, WritesThroughViewsDoNotKeepEarlierGraphsAlive) {
  const NDArray x = new_variable();
  NDArray state = ones(x.type(), {});
  const int64_t before = cpu::bytes_in_use();
  for (int step = 0; step < 20; ++step) {
    const StateScope scope;
    thread_state().recording = true;
    const NDArray table({{1, kLength}}, {});
    NDArray row = table.view(0, {kLength});
    copy_into(row, recorded_product(x, state));
    state = row.detached();
  }
  EXPECT_LE(cpu::bytes_in_use() - before, 2 * kBytes);
}

}  // namespace
}  // namespace mxrt
