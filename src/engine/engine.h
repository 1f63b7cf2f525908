#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/interrupt.h"
#include "engine/failures.h"
#include "engine/fence.h"

namespace mxrt::engine {

struct Task;

/// Something that tasks read or write. It must outlive the tasks that name it.
class Variable {
 public:
  /// Changes with every write, to a number no variable has had. Stable inside a task that reads it.
  uint64_t version() const { return version_; }
  /// What `Engine::release` left, until the next task that names the variable has ended.
  const Fence* fence() const { return fence_.get(); }

 private:
  friend class Engine;
  struct Waiter {
    Task* task;
    bool writes;
  };

  bool admits(bool writes) const { return writers_ == 0 && (!writes || readers_ == 0); }

  int readers_ = 0;
  int writers_ = 0;
  uint64_t version_ = 0;
  std::list<Waiter> waiters_;
  Failures failures_;
  std::shared_ptr<const Fence> fence_;
};

/// Some bytes of a variable. Tasks wait for the whole variable, but a failure concerns only these.
struct Region {
  Variable* variable;
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
  /// A task that fails leaves it with good data, as with a model's weights.
  bool survives = false;
};

/// The regions of one task. A variable may appear several times, and in both lists.
struct Access {
  std::span<const Region> reads;
  std::span<const Region> writes;
};

/// Schedules tasks so that the result is that of running them in the order given.
///
/// What a task throws stays with the regions it writes until they are written again, and passes on
/// to whatever is computed from them. `wait` raises it every time, and `wait_for_all` if nothing
/// has yet. A region that survives holds it only until it has been raised.
class Engine {
 public:
  using Work = std::function<void()>;
  /// Ends an asynchronous task, with its error or null. To be called once, from any thread.
  using Done = std::function<void(std::exception_ptr)>;
  using AsyncWork = std::function<void(Done)>;

  /// With no workers, every call returns only when its task has ended.
  explicit Engine(int workers);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// The engine of this process, set up by MXNET_ENGINE_TYPE. It drains before a fork.
  static Engine& get();

  /// Runs `work` on this thread if nothing is in its way. Returns whether the task was dealt with.
  template <class Body>
  bool try_run(Access access, const Body& work) {
    std::shared_ptr<Failure> inherited;
    if (!try_acquire(access, inherited)) return false;
    std::exception_ptr error;
    try {
      if (!inherited) work();
    } catch (const Interrupted&) {
      finish(access, access.writes, interruption(), nullptr);
      throw;
    } catch (...) {
      error = std::current_exception();
    }
    finish(access, access.writes, inherited, error);
    return true;
  }

  /// Hands the task to a worker.
  void push(Access access, Work work);
  /// The same for work that goes on elsewhere, and holds its variables until it calls Done.
  void push_async(Access access, AsyncWork work);

  /// For pushed work that is done with a variable which it only writes: lets others have it now.
  void release(Variable& variable, std::shared_ptr<const Fence> fence);

  /// Waits its turn, then runs `work` on this thread. Raises an error held by what it reads.
  void wait(Access access, const Work& work);
  /// Raises an error that one of the regions already holds. It waits for nothing.
  void check(std::span<const Region> regions);
  /// Waits for every task, and raises the oldest error that has not been raised.
  void wait_for_all();

 private:
  bool try_acquire(Access access, std::shared_ptr<Failure>& inherited);
  /// Lets go of `held`, and leaves the outcome in `written`.
  void finish(Access held, std::span<const Region> written, std::shared_ptr<Failure> failure,
              const std::exception_ptr& error);
  void enqueue(Task& task);
  void await_turn(Task& task);
  void grant(Variable& variable);
  void start(Task& task);
  void run(const std::shared_ptr<Task>& task);
  void work_until_stopped();
  void survive_forks();
  static std::shared_ptr<Failure> failure_in(std::span<const Region> regions);
  static std::shared_ptr<Failure> interruption();

  size_t max_workers_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable progressed_;
  std::list<Task*> ready_;
  std::vector<std::thread> workers_;
  std::vector<std::shared_ptr<Failure>> failures_;
  int64_t unfinished_ = 0;
  uint64_t clock_ = 0;
  bool stopping_ = false;
};

}  // namespace mxrt::engine
