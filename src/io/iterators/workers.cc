#include "io/iterators/workers.h"

#include <sched.h>

namespace mxrt::io {

int64_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : std::thread::hardware_concurrency();
}

Workers::Workers(const Reader& reader) : reader_(&reader) {
  try {
    for (int64_t i = std::min(reader.batching.threads, usable_cores()); i > 0; --i)
      threads_.emplace_back([this] { work(); });
  } catch (...) {
    stop();
    throw;
  }
}

Workers::~Workers() { stop(); }

void Workers::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::add(Selection selection) {
  const auto job = std::make_shared<Job>(Job{std::move(selection), reader_->allocate()});
  job->batch.index.assign(job->selection.positions.begin(), job->selection.positions.end());
  job->batch.pad = job->selection.pad;
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(job);
    unstarted_.push_back(job);
  }
  work_arrived_.notify_all();
}

std::shared_ptr<Workers::Job> Workers::oldest_when_done(std::unique_lock<std::mutex>& lock) {
  batch_done_.wait(lock, [&] { return jobs_.front()->finished == reader_->batching.batch_size; });
  return jobs_.front();
}

void Workers::wait_for_oldest() {
  std::unique_lock lock(mutex_);
  if (const auto error = oldest_when_done(lock)->error) std::rethrow_exception(error);
}

Batch Workers::take_oldest() {
  std::unique_lock lock(mutex_);
  const auto job = oldest_when_done(lock);
  jobs_.pop_front();
  if (job->error) std::rethrow_exception(job->error);
  return std::move(job->batch);
}

void Workers::clear() {
  const std::lock_guard lock(mutex_);
  jobs_.clear();
  unstarted_.clear();
}

void Workers::work() {
  const int64_t batch_size = reader_->batching.batch_size;
  const int64_t portion = reader_->batching.portion > 0 ? reader_->batching.portion : batch_size;
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return stopping_ || !unstarted_.empty(); });
    if (stopping_) return;
    const auto job = unstarted_.front();
    const int64_t first = job->started;
    const int64_t count = std::min(portion, batch_size - first);
    job->started += count;
    if (job->started == batch_size) unstarted_.pop_front();
    lock.unlock();
    std::exception_ptr error;
    try {
      reader_->fill(job->batch, {first, std::span(job->selection.positions).subspan(first, count),
                                 std::span(job->selection.seeds).subspan(first, count)});
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (!job->error) job->error = error;
    job->finished += count;
    if (job->finished == batch_size) batch_done_.notify_all();
  }
}

}  // namespace mxrt::io
