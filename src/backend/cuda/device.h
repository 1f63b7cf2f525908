#pragma once

#include <array>
#include <mutex>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "backend/cuda/block_cache.h"
#include "backend/cuda/kernels/shared.h"
#include "backend/cuda/scoped.h"
#include "base/shape.h"

namespace mxrt::cuda {

struct CudnnCache;

/// The text before and after a number that a routine refuses.
using Complaint = std::pair<std::string, std::string>;

struct Grid {
  int64_t x = 1;
  int64_t y = 1;
};

/// One GPU, with the one stream that orders all work on its memory.
class Device {
 public:
  explicit Device(int id);

  /// Having the device to oneself, with its context current. Locks nest.
  class Lock {
   public:
    explicit Lock(Device& device) : current_(device.context()), lock_(device.mutex_) {}

   private:
    Current current_;
    std::lock_guard<std::recursive_mutex> lock_;
  };

  int id() const { return id_; }
  int capability() const { return capability_; }
  int multiprocessors() const { return multiprocessors_; }
  /// Throws in a forked child.
  CUcontext context() const;

  /// Frees what it keeps and tries again before it throws.
  std::byte* allocate(int64_t bytes);
  void release(std::byte* data);
  void empty_cache();
  /// The free and the total bytes.
  std::pair<int64_t, int64_t> memory_info();

  /// Waits for the work so far, without keeping other threads from adding more.
  void wait();
  /// Raises, once, a bad index that finished work has met.
  void raise_fault();

  // The rest is for use under the device lock.

  CUstream stream() const { return stream_; }
  cublasLtHandle_t cublas();
  cudnnHandle_t cudnn();
  /// What cuDNN has planned and compiled, and which plans have failed.
  std::shared_ptr<CudnnCache> cudnn_cache;
  /// For each kind of convolution, the first few shapes of its image.
  std::unordered_map<std::string, std::set<Shape>> image_sizes;
  /// The layers whose kernels have given way to their decompositions while running.
  std::unordered_set<std::string> decomposed_layers;
  /// For kernels to write to.
  Fault* fault() const { return fault_on_device_; }
  /// Words that last as long as the device, for a Fault to name.
  const Complaint* keep(const Complaint& complaint) {
    return &*complaints_.insert(complaint).first;
  }
  /// kTickets counters, which are zero between launches.
  std::byte* tickets() const { return tickets_; }
  /// A kernel of `source`, which is compiled after the prelude the first time it is seen.
  CUfunction function(const std::string& source, const char* name);
  CUmodule load(const std::string& image);

  void launch_with(CUfunction function, Grid grid, void** arguments) const;
  template <class... Arguments>
  void launch(CUfunction function, Grid grid, Arguments... arguments) const {
    static_assert(((sizeof(Arguments) % 8 == 0) && ...),
                  "kernels take Long, never int");  // NOLINT(bugprone-sizeof-expression)
    launch_with(function, grid,
                std::array<void*, sizeof...(Arguments)>{static_cast<void*>(&arguments)...}.data());
  }
  void copy(std::byte* to, const std::byte* from, int64_t bytes) const;

  /// The one workspace that all plans share. It is good until `end_run`.
  std::byte* begin_run(int64_t workspace_bytes);
  void end_run();

  /// What kernels and CUDA graphs need to know of each other during a run.
  struct Run {
    /// While a graph is captured, where its kernels will find their Arguments.
    Long* live_arguments = nullptr;
    bool reads_arguments = false;
  } run;
  bool is_running() const { return running_; }
  bool is_capturing() const { return run.live_arguments != nullptr; }
  /// For a kernel that is about to wait, or to use memory beyond the plan's. It ends a capture.
  void forbid_capture(std::string_view reason) const { require(!is_capturing(), reason); }
  /// Null unless a graph is being captured.
  const Long* live_arguments() {
    run.reads_arguments = true;
    return run.live_arguments;
  }

 private:
  void free_kept_blocks();
  void release_workspace();

  int id_;
  int capability_;
  int multiprocessors_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  cublasLtHandle_t cublas_ = nullptr;
  cudnnHandle_t cudnn_ = nullptr;
  volatile Fault* fault_on_host_ = nullptr;
  Fault* fault_on_device_ = nullptr;
  std::set<Complaint> complaints_;
  std::byte* tickets_ = nullptr;
  std::recursive_mutex mutex_;
  std::unordered_map<std::string, CUmodule> modules_;
  BlockCache blocks_;
  std::byte* workspace_ = nullptr;
  int64_t workspace_bytes_ = 0;
  bool running_ = false;
};

/// Memory for the work that is enqueued while this lives.
class Loan {
 public:
  Loan(Device& device, int64_t bytes) : device_(&device), data_(device.allocate(bytes)) {}
  ~Loan() { device_->release(data_); }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  std::byte* data() const { return data_; }

 private:
  Device* device_;
  std::byte* data_;
};

}  // namespace mxrt::cuda
