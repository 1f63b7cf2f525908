#include "backend/cuda/device.h"

#include <algorithm>

#include "backend/cuda/installation.h"
#include "backend/cuda/nvrtc.h"
#include "backend/cuda/settings.h"
#include "base/memory_pressure.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kShared =
#include "shared.inc"
    ;
constexpr const char* kPrelude =
#include "prelude.inc"
    ;

}  // namespace

Device::Device(int id) : id_(id), capability_(installation().gpus.at(id).capability) {
  const CUdevice device = output_of(cuDeviceGet, id);
  multiprocessors_ =
      output_of(cuDeviceGetAttribute, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  context_ = output_of(cuDevicePrimaryCtxRetain, device);
  const Current current(context_);
  stream_ = output_of(cuStreamCreate, CU_STREAM_NON_BLOCKING);
  void* fault = output_of(cuMemHostAlloc, sizeof(Fault), CU_MEMHOSTALLOC_DEVICEMAP);
  fault_on_host_ = std::construct_at(static_cast<Fault*>(fault));
  fault_on_device_ =
      reinterpret_cast<Fault*>(pointer_to(output_of(cuMemHostGetDevicePointer, fault, 0)));
  tickets_ = pointer_to(output_of(cuMemAlloc, kTickets * sizeof(unsigned)));
  cuMemsetD8Async(address_of(tickets_), 0, kTickets * sizeof(unsigned), stream_);
}

CUcontext Device::context() const {
  require_driver();
  return context_;
}

std::byte* Device::allocate(int64_t bytes) {
  require_driver();
  if (bytes == 0) return nullptr;
  const int64_t size = settings().caches_memory ? BlockCache::block_size(bytes) : bytes;
  if (std::byte* block = settings().caches_memory ? blocks_.take(size) : nullptr) return block;

  const Lock lock(*this);
  if (blocks_.is_bloated() || !settings().caches_memory) free_kept_blocks();
  CUdeviceptr address = 0;
  CUresult status = cuMemAlloc.attempt(&address, size);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    empty_cache();
    status = cuMemAlloc.attempt(&address, size);
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    relieve_memory();
    empty_cache();
    status = cuMemAlloc.attempt(&address, size);
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    const auto [free, total] = memory_info();
    fail("gpu(", id_, ") is out of memory: ", bytes, " bytes are needed, but only ", free,
         " of its ", total, " are free. A smaller batch may fit.");
  }
  if (status != CUDA_SUCCESS) fail(cuMemAlloc.name, " failed: ", explain(status));
  blocks_.adopt(pointer_to(address), size);
  return pointer_to(address);
}

void Device::release(std::byte* data) {
  if (data != nullptr && !driver_is_lost()) blocks_.give_back(data);
}

void Device::empty_cache() {
  const Lock lock(*this);
  if (!running_) release_workspace();
  free_kept_blocks();
}

void Device::free_kept_blocks() {
  const std::vector<std::byte*> blocks = blocks_.drain();
  if (!blocks.empty()) wait();
  for (const std::byte* block : blocks) cuMemFree(address_of(block));
}

void Device::release_workspace() {
  release(std::exchange(workspace_, nullptr));
  workspace_bytes_ = 0;
}

std::pair<int64_t, int64_t> Device::memory_info() {
  const Lock lock(*this);
  size_t free = 0;
  size_t total = 0;
  cuMemGetInfo(&free, &total);
  return {free, total};
}

void Device::wait() {
  const Current current(context());
  const Event done;
  {
    const Lock lock(*this);
    done.record(stream_);
  }
  done.wait();
}

void Device::raise_fault() {
  if (fault_on_host_->raised == 0) return;
  // The kernel may still be running, and would then report the same mistake again.
  const Lock lock(*this);
  wait();
  if (fault_on_host_->raised == 0) return;
  fault_on_host_->raised = 0;
  if (const auto* complaint = static_cast<const Complaint*>(fault_on_host_->complaint)) {
    fault_on_host_->complaint = nullptr;
    fail(complaint->first, double{fault_on_host_->number}, complaint->second);
  }
  fail_as(ErrorKind::kIndex, "an operator on gpu(", id_, ") failed: index ",
          Long{fault_on_host_->index}, " is out of range for an axis of size ",
          Long{fault_on_host_->limit});
}

cublasLtHandle_t Device::cublas() {
  if (cublas_ == nullptr) cublas_ = output_of(cublasLtCreate);
  return cublas_;
}

cudnnHandle_t Device::cudnn() {
  if (cudnn_ != nullptr) return cudnn_;
  cudnnHandle_t handle = output_of(cudnnCreate);
  cudnnSetStream(handle, stream_);
  return cudnn_ = handle;
}

CUmodule Device::load(const std::string& image) {
  CUmodule module = nullptr;
  CUresult status = cuModuleLoadData.attempt(&module, image.data());
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    empty_cache();
    status = cuModuleLoadData.attempt(&module, image.data());
  }
  require(status != CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "NVRTC ", installation().nvrtc.version,
          " does not know gpu(", id_,
          "), and the driver is too old for the portable code that it "
          "makes instead. Update the driver.");
  if (status != CUDA_SUCCESS) fail("a kernel did not load: ", explain(status));
  return module;
}

CUfunction Device::function(const std::string& source, const char* name) {
  auto found = modules_.find(source);
  if (found == modules_.end())
    found =
        modules_
            .emplace(source,
                     load(compile_with_cache(join_text(kShared, kPrelude, source), capability_)))
            .first;
  return output_of(cuModuleGetFunction, found->second, name);
}

void Device::launch_with(CUfunction function, Grid grid, void** arguments) const {
  cuLaunchKernel(function, grid.x, grid.y, 1, kThreads, 1, 1, 0, stream_, arguments, nullptr);
}

void Device::copy(std::byte* to, const std::byte* from, int64_t bytes) const {
  if (to != from) cuMemcpyDtoDAsync(address_of(to), address_of(from), bytes, stream_);
}

std::byte* Device::begin_run(int64_t workspace_bytes) {
  if (workspace_bytes > workspace_bytes_) {
    // A large one that has been outgrown would only sit in the cache.
    constexpr int64_t kLarge = int64_t{64} << 20;
    const bool was_large = workspace_bytes_ >= kLarge;
    release_workspace();
    if (was_large) free_kept_blocks();
    workspace_ = allocate(workspace_bytes);
    workspace_bytes_ = workspace_bytes;
  }
  running_ = true;
  run = {};
  return workspace_;
}

void Device::end_run() {
  running_ = false;
  if (!settings().caches_memory) release_workspace();
}

}  // namespace mxrt::cuda
