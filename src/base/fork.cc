#include "base/fork.h"

#include <pthread.h>

#include <array>
#include <vector>

namespace mxrt {
namespace {

struct Registry {
  std::mutex mutex;
  std::array<std::vector<ForkHandlers>, 3> stages;

  void run(std::function<void()> ForkHandlers::* moment) const {
    for (const auto& stage : stages) {
      for (const ForkHandlers& handlers : stage) (handlers.*moment)();
    }
  }
  void finish(std::function<void()> ForkHandlers::* moment) {
    run(moment);
    mutex.unlock();
  }
};

Registry& registry() {
  static Registry* const instance = [] {
    pthread_atfork(
        [] {
          registry().mutex.lock();
          registry().run(&ForkHandlers::before);
        },
        [] { registry().finish(&ForkHandlers::in_parent); },
        [] { registry().finish(&ForkHandlers::in_child); });
    return new Registry;
  }();
  return *instance;
}

}  // namespace

void at_fork(ForkStage stage, ForkHandlers handlers) {
  const std::lock_guard lock(registry().mutex);
  registry().stages[static_cast<size_t>(stage)].push_back(std::move(handlers));
}

std::mutex& new_fork_safe_mutex() {
  auto* mutex = new std::mutex;
  const auto unlock = [mutex] { mutex->unlock(); };
  at_fork(ForkStage::kLock, {[mutex] { mutex->lock(); }, unlock, unlock});
  return *mutex;
}

}  // namespace mxrt
