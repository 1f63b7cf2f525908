#include "engine/engine.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <string_view>

#include "base/error.h"
#include "base/fork.h"

namespace mxrt::engine {

struct Task {
  Task(Access access, Engine::AsyncWork work)
      : sources(access.reads.begin(), access.reads.end()),
        targets(access.writes.begin(), access.writes.end()),
        reads(sources),
        writes(targets),
        work(std::move(work)) {
    // A task that queued twice for one variable would wait for itself.
    for (auto* regions : {&reads, &writes}) {
      std::ranges::sort(*regions, {}, &Region::variable);
      regions->erase(std::ranges::unique(*regions, {}, &Region::variable).begin(), regions->end());
    }
    erase_if(reads, [&](const Region& read) {
      return std::ranges::binary_search(writes, read.variable, {}, &Region::variable);
    });
  }

  Access held() const { return {reads, writes}; }

  std::vector<Region> sources;  // whose errors it inherits
  std::vector<Region> targets;  // which get its own
  /// These two have each variable once.
  std::vector<Region> reads;
  std::vector<Region> writes;
  Engine::AsyncWork work;  // empty if the caller is waiting to run the task itself
  size_t blockers = 0;
  std::shared_ptr<Failure> inherited;
};

namespace {

thread_local Task* running_task = nullptr;

}  // namespace

Engine::Engine(int workers) : max_workers_(workers) {}

Engine::~Engine() {
  {
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [&] { return unfinished_ == 0; });
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

Engine& Engine::get() {
  // Never destroyed: other threads may still be using it while the process exits.
  static Engine* const instance = [] {
    const char* type = std::getenv("MXNET_ENGINE_TYPE");
    auto* engine = new Engine(type != nullptr && std::string_view(type) == "NaiveEngine" ? 0 : 2);
    engine->survive_forks();
    return engine;
  }();
  return *instance;
}

void Engine::survive_forks() {
  const auto drain_and_lock = [this] {
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [&] { return unfinished_ == 0; });
    lock.release();
  };
  const auto forget_threads = [this] {
    // The parent's threads do not exist here, so what refers to them is replaced, not destroyed.
    std::construct_at(&workers_);
    std::construct_at(&work_arrived_);
    std::construct_at(&progressed_);
    mutex_.unlock();
  };
  at_fork(ForkStage::kDrain, {drain_and_lock, [this] { mutex_.unlock(); }, forget_threads});
}

std::shared_ptr<Failure> Engine::failure_in(std::span<const Region> regions) {
  std::shared_ptr<Failure> found;
  for (const Region& region : regions) {
    if (region.variable->failures_.empty()) continue;
    // One that is new comes first, so that `wait_for_all` is not left to raise it.
    if (auto failure = region.variable->failures_.find(region.begin, region.end)) {
      if (!failure->reported) return failure;
      found = std::move(failure);
    }
  }
  return found;
}

std::shared_ptr<Failure> Engine::interruption() {
  const Error error("Ctrl-C stopped the pass that was writing this array. Run it again.");
  return std::make_shared<Failure>(Failure{std::make_exception_ptr(error), true});
}

bool Engine::try_acquire(Access access, std::shared_ptr<Failure>& inherited) {
  const std::lock_guard lock(mutex_);
  for (const Region& read : access.reads) {
    if (!read.variable->waiters_.empty() || !read.variable->admits(false)) return false;
  }
  for (const Region& write : access.writes) {
    if (!write.variable->waiters_.empty() || !write.variable->admits(true)) return false;
  }
  for (const Region& read : access.reads) ++read.variable->readers_;
  for (const Region& write : access.writes) ++write.variable->writers_;
  ++unfinished_;
  inherited = failure_in(access.reads);
  return true;
}

void Engine::finish(Access held, std::span<const Region> written, std::shared_ptr<Failure> failure,
                    const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (error) {
    // Of the errors that no variable holds any more, wait_for_all needs only the oldest.
    erase_if(failures_, [](const auto& old) { return old->reported; });
    if (failures_.size() > 1) {
      const auto orphaned = [](const auto& old) { return old.use_count() == 1; };
      failures_.erase(std::remove_if(failures_.begin() + 1, failures_.end(), orphaned),
                      failures_.end());
    }
    failure = failures_.emplace_back(std::make_shared<Failure>(Failure{error}));
  }
  for (const auto& [variable, begin, end, survives] : written) {
    Failures& failures = variable->failures_;
    if (failure) {
      survives ? failures.mark_for_now(begin, end, failure) : failures.mark(begin, end, failure);
    } else if (!failures.empty()) {
      failures.clear(begin, end);
    }
  }
  for (const Region& read : held.reads) {
    // Another reader may be looking at the fence.
    if (--read.variable->readers_ == 0) read.variable->fence_ = nullptr;
  }
  for (const Region& write : held.writes) {
    --write.variable->writers_;
    write.variable->version_ = ++clock_;
    write.variable->fence_ = nullptr;
  }
  for (const Region& read : held.reads) grant(*read.variable);
  for (const Region& write : held.writes) grant(*write.variable);
  if (--unfinished_ == 0) progressed_.notify_all();
}

void Engine::release(Variable& variable, std::shared_ptr<const Fence> fence) {
  const std::lock_guard lock(mutex_);
  const auto is_its = [&](const Region& region) { return region.variable == &variable; };
  if (running_task == nullptr || std::ranges::any_of(running_task->sources, is_its) ||
      erase_if(running_task->writes, is_its) == 0)
    return;
  for (const Region& target : running_task->targets) {
    if (is_its(target)) variable.failures_.clear(target.begin, target.end);
  }
  erase_if(running_task->targets, is_its);
  --variable.writers_;
  variable.version_ = ++clock_;
  variable.fence_ = std::move(fence);
  grant(variable);
}

void Engine::enqueue(Task& task) {
  ++unfinished_;
  task.blockers = task.reads.size() + task.writes.size() + 1;
  for (const Region& read : task.reads) read.variable->waiters_.push_back({&task, false});
  for (const Region& write : task.writes) write.variable->waiters_.push_back({&task, true});
  for (const Region& read : task.reads) grant(*read.variable);
  for (const Region& write : task.writes) grant(*write.variable);
  if (--task.blockers == 0) start(task);
}

void Engine::grant(Variable& variable) {
  while (!variable.waiters_.empty() && variable.admits(variable.waiters_.front().writes)) {
    const auto [task, writes] = variable.waiters_.front();
    variable.waiters_.pop_front();
    ++(writes ? variable.writers_ : variable.readers_);
    if (--task->blockers == 0) start(*task);
  }
}

void Engine::start(Task& task) {
  task.inherited = failure_in(task.sources);
  if (!task.work) {
    progressed_.notify_all();
    return;
  }
  ready_.push_back(&task);
  if (workers_.size() < max_workers_) workers_.emplace_back([this] { work_until_stopped(); });
  work_arrived_.notify_one();
}

void Engine::await_turn(Task& task) {
  std::unique_lock lock(mutex_);
  enqueue(task);
  progressed_.wait(lock, [&] { return task.blockers == 0; });
}

void Engine::run(const std::shared_ptr<Task>& task) {
  // The task is kept until it is done because its work may be what keeps its variables alive.
  const Done done = [this, task](const std::exception_ptr& error) {
    finish(task->held(), task->targets, task->inherited, error);
  };
  if (task->inherited) {
    done(nullptr);
    return;
  }
  running_task = task.get();
  try {
    task->work(done);
  } catch (const Interrupted&) {
    finish(task->held(), task->targets, interruption(), nullptr);
  } catch (...) {
    done(std::current_exception());
  }
  running_task = nullptr;
}

void Engine::work_until_stopped() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return stopping_ || !ready_.empty(); });
    if (ready_.empty()) return;
    Task* task = ready_.front();
    ready_.pop_front();
    lock.unlock();
    run(std::shared_ptr<Task>(task));
    lock.lock();
  }
}

void Engine::push(Access access, Work work) {
  push_async(access, [work = std::move(work)](const Done& done) {
    work();
    done(nullptr);
  });
}

void Engine::push_async(Access access, AsyncWork work) {
  if (max_workers_ > 0) {
    const std::lock_guard lock(mutex_);
    enqueue(*new Task(access, std::move(work)));  // the worker that runs it takes ownership
    return;
  }
  const auto task = std::make_shared<Task>(access, nullptr);
  await_turn(*task);
  task->work = [&work](const Done& done) {
    const auto outcome = std::make_shared<std::promise<std::exception_ptr>>();
    work([outcome](const std::exception_ptr& error) { outcome->set_value(error); });
    done(outcome->get_future().get());
  };
  run(task);
}

void Engine::wait(Access access, const Work& work) {
  Task task(access, nullptr);
  await_turn(task);
  std::exception_ptr error;
  if (task.inherited) {
    const std::lock_guard lock(mutex_);
    task.inherited->reported = true;
    error = task.inherited->error;
  } else {
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
  }
  const auto failure = error ? std::make_shared<Failure>(Failure{error, true}) : nullptr;
  finish(task.held(), task.inherited ? std::span<const Region>() : task.targets, failure, nullptr);
  if (error) std::rethrow_exception(error);
}

void Engine::check(std::span<const Region> regions) {
  const std::lock_guard lock(mutex_);
  for (const Region& region : regions) {
    // Work that is still to come may overwrite it.
    if (region.variable->writers_ > 0 || !region.variable->waiters_.empty()) continue;
    if (const auto failure = failure_in({&region, 1})) {
      failure->reported = true;
      std::rethrow_exception(failure->error);
    }
  }
}

void Engine::wait_for_all() {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [&] { return unfinished_ == 0; });
  std::exception_ptr oldest;
  for (const auto& failure : failures_) {
    if (!oldest && !failure->reported) oldest = failure->error;
    failure->reported = true;
  }
  failures_.clear();
  if (oldest) std::rethrow_exception(oldest);
}

}  // namespace mxrt::engine
