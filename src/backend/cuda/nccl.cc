#include "backend/cuda/nccl.h"

#include <algorithm>
#include <list>
#include <map>

#include "backend/cuda/backend.h"
#include "backend/cuda/device.h"
#include "backend/cuda/installation.h"

namespace mxrt::cuda {
namespace {

/// The first that can be told not to block, without which no time limit would hold.
constexpr int kOldestNccl = 21400;

void require_nccl() {
  const Component& nccl = open_optional(Library::kNccl);
  require(!nccl.path.empty(),
          "NCCL (libnccl.so.2) was not found. To get it: ", installation().install_command);
  require(output_of(ncclGetVersion) >= kOldestNccl, "NCCL ", nccl.version,
          " is older than 2.14. To get a newer one: ", installation().install_command);
}

/// Throws for a failure.
bool is_done(ncclResult_t status) {
  if (status == ncclSuccess || status == ncclInProgress) return status == ncclSuccess;
  fail("NCCL failed: ", explain(status),
       status == ncclInvalidUsage
           ? ". Each rank needs a GPU of its own, such as mx.gpu(hvd.local_rank())"
           : "");
}

ncclDataType_t nccl_type(DType dtype) {
  static const std::map<DType, ncclDataType_t> kTypes{
      {DType::kInt8, ncclInt8},       {DType::kUint8, ncclUint8},
      {DType::kInt32, ncclInt32},     {DType::kInt64, ncclInt64},
      {DType::kFloat16, ncclFloat16}, {DType::kFloat32, ncclFloat32},
      {DType::kFloat64, ncclFloat64}, {DType::kBfloat16, ncclBfloat16}};
  require(kTypes.contains(dtype), "NCCL does not sum ", dtype);
  return kTypes.at(dtype);
}

void as_group(const std::function<void()>& calls) {
  ncclGroupStart();
  try {
    calls();
  } catch (const Error&) {
    ncclGroupEnd.attempt();
    throw;
  }
  is_done(ncclGroupEnd.attempt());
}

/// They last as long as the process. The caller has the lock of every one of the GPUs.
const std::vector<ncclComm_t>& communicators_of(const std::vector<int>& gpus) {
  static std::mutex mutex;
  static auto* const kKnown = new std::map<std::vector<int>, std::vector<ncclComm_t>>;
  const std::lock_guard lock(mutex);
  if (!kKnown->contains(gpus)) {
    std::vector<ncclComm_t> made(gpus.size());
    ncclCommInitAll(made.data(), static_cast<int>(gpus.size()), gpus.data());
    kKnown->emplace(gpus, std::move(made));
  }
  return kKnown->at(gpus);
}

/// It has a stream of its own, so that it can work beside the backward pass.
class Nccl final : public Transport {
 public:
  Nccl(int gpu, Transport& host, int rank, int size);

  void follow(std::span<const engine::Fence* const> fences) override;
  void all_reduce(std::span<const Piece> pieces, ir::Reducer reducer) override;
  void broadcast(Bytes bytes, int root) override;
  void exchange(std::span<const Bytes> sent, std::span<const Bytes> received) override;

 private:
  void run(const std::function<void()>& calls);
  /// Waits, within the time limit, until NCCL is done with its calls, and the GPU with any `work`.
  void await(const Event* work);

  Device* device_;
  CUstream stream_ = nullptr;
  ncclComm_t comm_ = nullptr;
};

Nccl::Nccl(int gpu, Transport& host, int rank, int size) : device_(&device(gpu)) {
  require_nccl();
  const Current current(device_->context());
  stream_ = output_of(cuStreamCreate, CU_STREAM_NON_BLOCKING);
  static ncclUniqueId id;
  if (rank == 0) ncclGetUniqueId(&id);
  host.broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
  constexpr unsigned kMagic = 0xCAFEBEEF;
  ncclConfig_t config{
      .size = sizeof(config), .magic = kMagic, .version = kOldestNccl, .blocking = 0};
  is_done(ncclCommInitRankConfig.attempt(&comm_, size, id, rank, &config));
  await(nullptr);
}

void Nccl::await(const Event* work) {
  try {
    poll([&] {
      ncclResult_t status{};
      ncclCommGetAsyncError(comm_, &status);
      return is_done(status) && (work == nullptr || !work->is_pending());
    });
  } catch (const Error&) {
    ncclCommAbort.attempt(comm_);  // or its threads and kernels would wait for ever
    throw;
  }
}

void Nccl::follow(std::span<const engine::Fence* const> fences) {
  if (std::ranges::count(fences, nullptr) == 0) {
    const Current current(device_->context());
    for (const engine::Fence* fence : fences) fence->hold_back(stream_);
    return;
  }
  const Device::Lock lock(*device_);
  const Event now;
  now.record(device_->stream());
  now.hold_back(stream_);
}

void Nccl::run(const std::function<void()>& calls) {
  const Current current(device_->context());
  as_group(calls);
  // NCCL may first have to connect to the other ranks, and only then launches its kernels.
  await(nullptr);
  const Event done;
  done.record(stream_);
  await(&done);
  done.wait();
}

void Nccl::all_reduce(std::span<const Piece> pieces, ir::Reducer reducer) {
  const ncclRedOp_t how =
      std::array{ncclSum, ncclProd, ncclMax, ncclMin}[static_cast<size_t>(reducer)];
  run([&] {
    for (const auto& [from, to, count, dtype] : pieces) {
      if (count > 0) ncclAllReduce(from, to, count, nccl_type(dtype), how, comm_, stream_);
    }
  });
}

void Nccl::broadcast(Bytes bytes, int root) {
  if (bytes.empty()) return;
  run([&] {
    ncclBroadcast(bytes.data(), bytes.data(), bytes.size(), ncclUint8, root, comm_, stream_);
  });
}

void Nccl::exchange(std::span<const Bytes> sent, std::span<const Bytes> received) {
  run([&] {
    for (int peer = 0; peer < std::ssize(sent); ++peer) {
      if (!sent[peer].empty())
        ncclSend(sent[peer].data(), sent[peer].size(), ncclUint8, peer, comm_, stream_);
      if (!received[peer].empty())
        ncclRecv(received[peer].data(), received[peer].size(), ncclUint8, peer, comm_, stream_);
    }
  });
}

}  // namespace

std::unique_ptr<Transport> make_nccl(int gpu, Transport& host, int rank, int size) {
  return std::make_unique<Nccl>(gpu, host, rank, size);
}

void require_nccl_for(DType dtype) {
  require_nccl();
  nccl_type(dtype);
}

void sum_over_gpus(const std::map<int, Transport::Piece>& pieces) {
  // By number, which is the one order in which locks may be taken.
  std::vector<int> gpus;
  std::list<Device::Lock> locks;
  for (const auto& entry : pieces) locks.emplace_back(device(gpus.emplace_back(entry.first)));
  auto comm = communicators_of(gpus).begin();
  as_group([&] {
    for (const auto& [gpu, piece] : pieces)
      ncclAllReduce(piece.from, piece.to, piece.count, nccl_type(piece.dtype), ncclSum, *comm++,
                    device(gpu).stream());
  });
}

}  // namespace mxrt::cuda
