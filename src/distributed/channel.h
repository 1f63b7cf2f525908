#pragma once

#include <deque>

#include "runtime/array/ndarray.h"

namespace mxrt::distributed {

/// A thread that runs collectives one by one, in the order in which they were opened. The engine
/// would start them as their arrays become ready, which differs from rank to rank.
class Channel {
 public:
  /// It is told whether every array could be computed. It runs either way, since others wait.
  using Body = std::function<void(bool arrays_are_sound)>;
  struct Job;
  using Ticket = std::shared_ptr<Job>;

  /// It lasts as long as the process.
  static Channel& make();

  /// A job that runs once `supply` has been called `parts` times, and those arrays are ready.
  Ticket open(Body body, int parts);
  /// An engine task that holds the arrays until the job has run. What that throws stays with
  /// `writes`.
  void supply(const Ticket& job, const std::vector<NDArray>& reads,
              const std::vector<NDArray>& writes);
  /// Both at once.
  void push(Body body, const std::vector<NDArray>& reads, const std::vector<NDArray>& writes);

 private:
  Channel() = default;
  void serve();
  void arrive(const Ticket& job, engine::Engine::Done done);

  std::mutex mutex_;
  /// Keeps the order of jobs the same as that of their tasks.
  std::mutex pushing_;
  std::condition_variable changed_;
  std::deque<Ticket> jobs_;
};

}  // namespace mxrt::distributed
