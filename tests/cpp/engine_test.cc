#include "engine/engine.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <numeric>
#include <random>

namespace mxrt::engine {
namespace {

auto whole(auto&... variables) { return std::array{Region{&variables}...}; }

/// Imitates a device: work ends later, on another thread, in no particular order.
class SlowDevice {
 public:
  Engine::AsyncWork wrap(Engine::Work work, int microseconds) {
    return [this, work = std::move(work), microseconds](const Engine::Done& done) {
      const std::lock_guard lock(mutex_);
      threads_.emplace_back([=] {
        std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
        work();
        done(nullptr);
      });
    };
  }
  void join() {
    const std::lock_guard lock(mutex_);
    threads_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<std::jthread> threads_;
};

class EngineWithWorkers : public testing::TestWithParam<int> {};

TEST_P(EngineWithWorkers, RandomTaskGraphsGiveTheSerialResult) {
  constexpr size_t kCells = 6;
  using Cells = std::array<uint64_t, kCells>;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    std::array<Variable, kCells> variables;
    Cells cells{1, 2, 3, 4, 5, 6};
    Cells expected = cells;
    SlowDevice device;
    Engine engine(GetParam());
    for (uint64_t task = 0; task < 300; ++task) {
      const size_t a = random() % kCells;
      const size_t b = random() % kCells;
      const size_t target = random() % kCells;
      const auto update = [=](Cells& c) { c[target] = c[a] * 31 + c[b] * 17 + task; };
      update(expected);
      const auto reads = whole(variables[a], variables[b]);
      const auto writes = whole(variables[target]);
      const Engine::Work work = [update, &cells] { update(cells); };
      const auto way = random() % 8;
      if (way == 0) {
        engine.wait({reads, writes}, work);
      } else if (way < 3) {
        engine.push_async({reads, writes}, device.wrap(work, static_cast<int>(random() % 200)));
      } else if (way < 5 || !engine.try_run({reads, writes}, work)) {
        engine.push({reads, writes}, work);
      }
    }
    engine.wait_for_all();
    device.join();
    EXPECT_EQ(cells, expected) << "seed " << seed;
  }
}

TEST_P(EngineWithWorkers, TasksFromSeveralThreadsNeverSeeHalfATransfer) {
  std::array<Variable, 4> variables;
  std::array<int, 4> accounts{};
  const auto all = whole(variables[0], variables[1], variables[2], variables[3]);
  Engine engine(GetParam());
  const auto transfer_at_random = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int task = 0; task < 300; ++task) {
      const size_t from = random() % 4;
      const size_t to = random() % 4;
      const std::array writes{all[from], all[to]};
      const Engine::Work work = [&accounts, from, to, task] {
        accounts[from] -= task;
        accounts[to] += task;
      };
      if (random() % 2 == 0 || !engine.try_run({{}, writes}, work)) engine.push({{}, writes}, work);
      if (random() % 8 == 0)
        engine.wait({all, {}},
                    [&] { EXPECT_EQ(std::reduce(accounts.begin(), accounts.end()), 0); });
    }
  };
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 4; ++seed) threads.emplace_back(transfer_at_random, seed);
}

TEST_P(EngineWithWorkers, AnErrorFollowsTheDataAndStaysUntilThatIsWritten) {
  Variable failed;
  Variable derived;
  Variable unrelated;
  Engine engine(GetParam());
  bool ran_on_bad_input = false;
  engine.push({{}, whole(failed)}, [] { throw std::runtime_error("bad value"); });
  engine.push({whole(failed), whole(derived)}, [&] { ran_on_bad_input = true; });
  engine.push({{}, whole(unrelated)}, [] {});

  EXPECT_NO_THROW(engine.wait({whole(unrelated), {}}, [] {}));
  EXPECT_THROW(engine.wait({whole(derived), {}}, [] {}), std::runtime_error);
  EXPECT_FALSE(ran_on_bad_input);
  EXPECT_NO_THROW(engine.wait_for_all());
  EXPECT_THROW(engine.wait({whole(failed), whole(failed)}, [] {}), std::runtime_error);
  EXPECT_THROW(engine.check(whole(failed)), std::runtime_error);
  engine.push({{}, whole(failed)}, [] {});
  EXPECT_NO_THROW(engine.wait({whole(failed), {}}, [] {}));
}

TEST_P(EngineWithWorkers, WaitingForAllRaisesAnErrorThatNobodyRead) {
  Variable variable;
  Engine engine(GetParam());
  engine.push({{}, whole(variable)}, [] { throw std::runtime_error("bad value"); });
  EXPECT_THROW(engine.wait_for_all(), std::runtime_error);
  EXPECT_NO_THROW(engine.wait_for_all());
}

INSTANTIATE_TEST_SUITE_P(Workers, EngineWithWorkers, testing::Values(0, 1, 3));

TEST(Engine, ReadersShareAVariableButAWriterWaits) {
  Variable variable;
  const auto one = whole(variable);
  Engine engine(1);
  std::promise<Engine::Done> started;
  engine.push_async({one, {}}, [&](const Engine::Done& done) { started.set_value(done); });
  const Engine::Done finish_reading = started.get_future().get();

  EXPECT_TRUE(engine.try_run({one, {}}, [] {}));
  EXPECT_FALSE(engine.try_run({{}, one}, [] {}));
  finish_reading(nullptr);
  EXPECT_TRUE(engine.try_run({{}, one}, [] {}));
}

TEST(Engine, AReleasedVariableIsReadBeforeItsWriterEnds) {
  Engine engine(2);
  Variable early;
  Variable late;
  std::promise<void> was_read;
  std::future_status waited{};
  engine.push({{}, whole(early, late)}, [&] {
    engine.release(early, nullptr);
    waited = was_read.get_future().wait_for(std::chrono::seconds(30));
  });
  engine.wait({whole(early), {}}, [&] { was_read.set_value(); });
  engine.wait({whole(late), {}}, [] {});
  EXPECT_EQ(waited, std::future_status::ready);
}

TEST(Engine, AnInterruptReachesTheCallerAndSpoilsWhatWasBeingWritten) {
  Variable variable;
  const auto one = whole(variable);
  Engine engine(1);
  EXPECT_THROW(engine.try_run({{}, one}, [] { throw Interrupted(); }), Interrupted);
  EXPECT_NO_THROW(engine.wait_for_all());
  EXPECT_THROW(engine.wait({one, {}}, [] {}), std::runtime_error);
}

TEST(Engine, ARegionThatSurvivesRaisesAnErrorOnce) {
  Variable variable;
  Engine engine(1);
  engine.push({{}, std::array{Region{.variable = &variable, .survives = true}}},
              [] { throw std::runtime_error("bad value"); });
  EXPECT_THROW(engine.wait({whole(variable), {}}, [] {}), std::runtime_error);
  EXPECT_NO_THROW(engine.wait({whole(variable), {}}, [] {}));
}

TEST(Failures, FollowEachByte) {
  constexpr int kBytes = 24;
  std::mt19937 random(0);  // NOLINT(*-random-generator-seed)
  Failures failures;
  std::array<bool, kBytes> failed{};
  const auto failure = std::make_shared<Failure>(Failure{nullptr, true});
  const auto draw = [&] { return static_cast<int>(random() % (kBytes + 1)); };
  for (int turn = 0; turn < 2000; ++turn) {
    const auto [begin, end] = std::minmax({draw(), draw()});
    const bool fails = random() % 2 == 0;
    fails ? failures.mark(begin, end, failure) : failures.clear(begin, end);
    std::fill(failed.begin() + begin, failed.begin() + end, fails);
    const auto [from, to] = std::minmax({draw(), draw()});
    ASSERT_EQ(failures.find(from, to) != nullptr,
              std::count(failed.begin() + from, failed.begin() + to, true) > 0);
  }
}

TEST(Engine, OnlyWritesChangeTheVersion) {
  Variable variable;
  const auto one = whole(variable);
  Engine engine(0);
  engine.push({{}, one}, [] {});
  const uint64_t written = variable.version();
  engine.push({one, {}}, [] {});
  EXPECT_EQ(variable.version(), written);
  engine.push({one, one}, [] {});
  EXPECT_NE(variable.version(), written);
}

}  // namespace
}  // namespace mxrt::engine
