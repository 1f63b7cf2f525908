#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "io/iterators/schedule.h"

namespace mxrt::io {

/// Those that this process may run on.
int64_t usable_cores();

/// Threads that fill batches in the order in which they were asked for.
class Workers {
 public:
  /// The reader must outlive them.
  explicit Workers(const Reader& reader);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  void add(Selection selection);
  /// Waits for the oldest batch, and raises the error that reading it gave.
  void wait_for_oldest();
  /// The same, but it also takes the batch, or its error, out of the queue.
  Batch take_oldest();
  /// Drops every batch in the queue.
  void clear();

 private:
  struct Job {
    Selection selection;
    Batch batch;
    int64_t started = 0;  // these two count samples
    int64_t finished = 0;
    std::exception_ptr error{};
  };

  std::shared_ptr<Job> oldest_when_done(std::unique_lock<std::mutex>& lock);
  void work();
  void stop();

  const Reader* reader_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable batch_done_;
  std::deque<std::shared_ptr<Job>> jobs_;
  std::deque<std::shared_ptr<Job>> unstarted_;
  std::vector<std::thread> threads_;
  bool stopping_ = false;
};

}  // namespace mxrt::io
