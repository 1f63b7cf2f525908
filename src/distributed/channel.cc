#include "distributed/channel.h"

#include <utility>

#include "backend/transport.h"

namespace mxrt::distributed {

struct Channel::Job {
  Body body;
  int unsupplied;
  int unready;
  std::vector<engine::Engine::Done> waiting{};
  bool sound = true;
  std::exception_ptr error{};
};

Channel& Channel::make() {
  auto* channel = new Channel;
  std::thread([channel] { channel->serve(); }).detach();
  return *channel;
}

Channel::Ticket Channel::open(Body body, int parts) {
  const std::lock_guard lock(mutex_);
  changed_.notify_one();
  return jobs_.emplace_back(std::make_shared<Job>(Job{std::move(body), parts, parts}));
}

void Channel::arrive(const Ticket& job, engine::Engine::Done done) {
  std::unique_lock lock(mutex_);
  if (job->error) {  // it has been given up
    lock.unlock();
    if (done) done(job->error);
    return;
  }
  --job->unready;
  job->sound = job->sound && done;
  if (done) job->waiting.push_back(std::move(done));
  changed_.notify_one();
}

void Channel::supply(const Ticket& job, const std::vector<NDArray>& reads,
                     const std::vector<NDArray>& writes) {
  {
    const std::lock_guard lock(mutex_);
    --job->unsupplied;
  }
  struct Part {
    /// The engine drops a task whose arrays hold an error, without running it.
    ~Part() {
      if (!started) channel->arrive(job, nullptr);
    }
    Channel* channel;
    Ticket job;
    std::vector<NDArray> arrays{};
    bool started = false;
  };
  auto part = std::make_shared<Part>(this, job);
  std::vector<engine::Region> read;
  std::vector<engine::Region> written;
  for (const NDArray& array : reads)
    read.push_back(part->arrays.emplace_back(array.detached()).region());
  for (const NDArray& array : writes)
    written.push_back(part->arrays.emplace_back(array.detached()).region_to_write());
  engine::Engine::get().push_async({read, written},
                                   [part = std::move(part)](engine::Engine::Done done) {
                                     part->started = true;
                                     part->channel->arrive(part->job, std::move(done));
                                   });
}

void Channel::push(Body body, const std::vector<NDArray>& reads,
                   const std::vector<NDArray>& writes) {
  const std::lock_guard lock(pushing_);
  supply(open(std::move(body), 1), reads, writes);
}

void Channel::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !jobs_.empty(); });
    const Ticket job = std::move(jobs_.front());
    jobs_.pop_front();
    try {
      if (!changed_.wait_for(lock, time_limit(), [&] { return job->unsupplied == 0; }))
        fail_for_time("some of the devices that SyncBatchNorm's num_devices counts");
      changed_.wait(lock, [&] { return job->unready == 0; });
      lock.unlock();
      job->body(job->sound);
      lock.lock();
    } catch (...) {
      if (!lock) lock.lock();
      job->error = std::current_exception();
    }
    auto waiting = std::exchange(job->waiting, {});
    lock.unlock();
    for (const engine::Engine::Done& done : std::exchange(waiting, {})) done(job->error);
    job->body = nullptr;
    lock.lock();
  }
}

}  // namespace mxrt::distributed
