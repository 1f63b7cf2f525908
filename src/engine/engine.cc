#include "engine/engine.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <string_view>

#include "base/fork.h"

namespace mxrt::engine {

struct Failure {
  std::exception_ptr error;
  bool reported = false;
};

struct Task {
  Task(Access access, Engine::AsyncWork work)
      : sources(access.reads.begin(), access.reads.end()),
        reads(sources),
        writes(access.writes.begin(), access.writes.end()),
        work(std::move(work)) {
    // A task that queued twice for one variable would wait for itself.
    for (auto* variables : {&reads, &writes}) {
      std::sort(variables->begin(), variables->end());
      variables->erase(std::unique(variables->begin(), variables->end()), variables->end());
    }
    std::erase_if(reads,
                  [&](Variable* v) { return std::binary_search(writes.begin(), writes.end(), v); });
  }

  Access access() const { return {reads, writes}; }

  std::vector<Variable*> sources;  // whose errors it inherits
  std::vector<Variable*> reads;
  std::vector<Variable*> writes;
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

std::shared_ptr<Failure> Engine::unreported_failure(std::span<Variable* const> variables) {
  for (const Variable* variable : variables) {
    if (variable->failure_ && !variable->failure_->reported) return variable->failure_;
  }
  return nullptr;
}

bool Engine::try_acquire(Access access, std::shared_ptr<Failure>& inherited) {
  const std::lock_guard lock(mutex_);
  for (const Variable* variable : access.reads) {
    if (!variable->waiters_.empty() || !variable->admits(false)) return false;
  }
  for (const Variable* variable : access.writes) {
    if (!variable->waiters_.empty() || !variable->admits(true)) return false;
  }
  for (Variable* variable : access.reads) ++variable->readers_;
  for (Variable* variable : access.writes) ++variable->writers_;
  ++unfinished_;
  inherited = unreported_failure(access.reads);
  return true;
}

void Engine::finish(Access access, std::shared_ptr<Failure> failure,
                    const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (error) {
    // Of the errors that no variable holds any more, wait_for_all needs only the oldest.
    std::erase_if(failures_, [](const auto& old) { return old->reported; });
    if (failures_.size() > 1) {
      const auto orphaned = [](const auto& old) { return old.use_count() == 1; };
      failures_.erase(std::remove_if(failures_.begin() + 1, failures_.end(), orphaned),
                      failures_.end());
    }
    failure = failures_.emplace_back(std::make_shared<Failure>(Failure{error}));
  }
  for (Variable* variable : access.reads) {
    --variable->readers_;
    // Another reader may be looking at it.
    if (variable->readers_ == 0) variable->note_ = nullptr;
  }
  for (Variable* variable : access.writes) {
    --variable->writers_;
    variable->version_ = ++clock_;
    variable->failure_ = failure;
    variable->note_ = nullptr;
  }
  for (Variable* variable : access.reads) grant(*variable);
  for (Variable* variable : access.writes) grant(*variable);
  if (--unfinished_ == 0) progressed_.notify_all();
}

void Engine::release(Variable& variable, std::shared_ptr<void> note) {
  const std::lock_guard lock(mutex_);
  if (running_task == nullptr || std::ranges::count(running_task->sources, &variable) > 0 ||
      std::erase(running_task->writes, &variable) == 0)
    return;
  --variable.writers_;
  variable.version_ = ++clock_;
  variable.failure_ = nullptr;
  variable.note_ = std::move(note);
  grant(variable);
}

void Engine::enqueue(Task& task) {
  ++unfinished_;
  task.blockers = task.reads.size() + task.writes.size() + 1;
  for (Variable* variable : task.reads) variable->waiters_.push_back({&task, false});
  for (Variable* variable : task.writes) variable->waiters_.push_back({&task, true});
  for (Variable* variable : task.reads) grant(*variable);
  for (Variable* variable : task.writes) grant(*variable);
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
  task.inherited = unreported_failure(task.sources);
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
    finish(task->access(), task->inherited, error);
  };
  if (task->inherited) {
    done(nullptr);
    return;
  }
  running_task = task.get();
  try {
    task->work(done);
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
  finish(task.access(), nullptr, nullptr);
  if (error) std::rethrow_exception(error);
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
