// NCCL, whose ranks pass their messages as files. A group is work on each of its streams, so what
// has not been ordered before it by an event is not there yet.
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "machine/array.h"
#include "machine/call.h"
#include "machine/context.h"
#include "machine/counters.h"
#include "machine/memory.h"
#include "machine/stream.h"
#include "settings.h"

struct ncclComm {
  CUcontext context;
  std::filesystem::path folder;
  int rank;
  int size;
  bool shares_process;
  bool blocks = true;
  // What it has yet to do in the background. A stalled one never does.
  std::function<void()> in_progress{};
  bool stalled = false;
  std::map<int, int> sent{};
  std::map<int, int> received{};

  std::filesystem::path file(int from, int to, int number) const {
    return folder /
           (std::to_string(from) + "-" + std::to_string(to) + "-" + std::to_string(number));
  }
  void send(int to, const void* data, size_t bytes) {
    const std::filesystem::path path = file(rank, to, sent[to]++);
    const std::string copy(static_cast<const char*>(data), bytes);  // opens the device's memory
    std::ofstream(path.string() + ".part", std::ios::binary) << copy;
    std::filesystem::rename(path.string() + ".part", path);
  }
  std::string receive(int from) {
    const std::filesystem::path path = file(from, rank, received[from]++);
    while (!std::filesystem::exists(path))
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::string bytes(std::filesystem::file_size(path), 0);
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    std::filesystem::remove(path);
    return bytes;
  }
};

namespace stand_in {
namespace {

struct Call {
  ncclComm_t comm;
  CUstream stream;
  std::function<void()> send;
  std::function<void()> receive;
};

thread_local int depth = 0;
thread_local std::vector<Call> group;

template <class Body>
ncclResult_t nccl_call(const char* function, Body body) {
  return answer(function, ncclInvalidArgument, body);
}

void launch(const std::vector<Call>& calls) {
  const auto enqueue_all = [&](std::function<void()> Call::* half) {
    for (const Call& call : calls) {
      push_context(call.comm->context);
      enqueue(call.stream, {"NCCL", call.*half});
      pop_context();
    }
  };
  enqueue_all(&Call::send);
  for (const Call& call : calls) {
    for (const Call& other : calls) {
      if (other.stream != call.stream) call.stream->pending.emplace_back(end_of(*other.stream));
    }
  }
  enqueue_all(&Call::receive);
  if (settings::nccl_stalls()) {
    for (const Call& call : calls) call.stream->stalled = true;
  }
}

// A call that does not block does its work only when it is asked after.
ncclResult_t start(const char* function, ncclComm_t comm, std::function<void()> work) {
  comm->stalled = settings::nccl_stalls_in(function);
  if (!comm->blocks) {
    comm->in_progress = std::move(work);
    return ncclInProgress;
  }
  require(!comm->stalled, ncclSystemError, "this call would block for ever");
  work();
  return ncclSuccess;
}

ncclResult_t launch_group() {
  if (group.empty()) return ncclSuccess;
  ncclComm_t comm = group[0].comm;
  return start("ncclGroupEnd", comm, [calls = std::exchange(group, {})] { launch(calls); });
}

void greet(ncclComm_t comm) {
  const std::string gpu = std::to_string(comm->context->device);
  for (int rank = 0; rank < comm->size; ++rank) comm->send(rank, gpu.data(), gpu.size());
  int sharers = 0;
  for (int rank = 0; rank < comm->size; ++rank) sharers += comm->receive(rank) == gpu;
  if (sharers > 1) throw Refusal(ncclInvalidUsage, "several ranks are on one GPU");
}

void add(Call call, const void* memory, size_t bytes) {
  require(!call.comm->in_progress, ncclInvalidArgument, "the communicator is not ready");
  require(depth > 0 || !call.comm->shares_process, ncclInvalidUsage,
          "one thread must group its calls for several devices");
  require(&owner_of(Memory::kDevice, memory, bytes) == call.comm->context &&
              call.stream->context == call.comm->context,
          ncclInvalidArgument, "the memory or the stream is another device's");
  group.push_back(std::move(call));
  count("nccl_calls");
  if (depth == 0) launch_group();
}

Float type_of(ncclDataType_t type) {
  const std::map<ncclDataType_t, Float> types{
      {ncclInt8, Float::kInt8},     {ncclInt32, Float::kInt32},     {ncclInt64, Float::kInt64},
      {ncclFloat16, Float::kHalf},  {ncclBfloat16, Float::kBfloat}, {ncclFloat32, Float::kSingle},
      {ncclFloat64, Float::kDouble}};
  require(types.contains(type), ncclInvalidArgument, "sums of this type are not imitated");
  return types.at(type);
}

double combine(ncclRedOp_t op, double a, double b) {
  if (op == ncclSum) return a + b;
  if (op == ncclProd) return a * b;
  return op == ncclMax ? std::max(a, b) : std::min(a, b);
}

void require_bytes(ncclDataType_t type) {
  require(type == ncclUint8, ncclInvalidArgument, "only bytes are imitated");
}

void receive_into(void* to, size_t bytes, ncclComm_t comm, int from) {
  const std::string message = comm->receive(from);
  require(message.size() == bytes, CUDA_ERROR_LAUNCH_FAILED, "the ranks give other sizes");
  std::memcpy(to, message.data(), bytes);
}

std::string new_folder() {
  std::string name = std::filesystem::path(STAND_IN_COMPILED) / "nccl-XXXXXX";
  return mkdtemp(name.data());
}

}  // namespace

extern "C" {

const char* ncclGetErrorString(ncclResult_t /*status*/) { return "invalid usage"; }
const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_report().c_str(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  std::filesystem::path(new_folder()).filename().string().copy(id->internal, sizeof(*id) - 1);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  return nccl_call(__func__, [&] {
    require(config->magic == ncclConfig_t(NCCL_CONFIG_INITIALIZER).magic &&
                config->version >= NCCL_VERSION(2, 14, 0) &&
                config->version < NCCL_VERSION(2, 17, 0) &&
                config->size > offsetof(ncclConfig_t, blocking),
            ncclInvalidArgument, "only the first form of the settings is imitated");
    const auto folder = std::filesystem::path(STAND_IN_COMPILED) / id.internal;
    *comm = new ncclComm{&current(), folder, rank, size, false, config->blocking != 0};
    return start("ncclCommInitRankConfig", *comm, [made = *comm] { greet(made); });
  });
}

ncclResult_t ncclCommInitAll(ncclComm_t* comms, int size, const int* devices) {
  return nccl_call(__func__, [&] {
    const std::string folder = new_folder();
    for (int rank = 0; rank < size; ++rank)
      comms[rank] = new ncclComm{&device(devices[rank]), folder, rank, size, true};
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* status) {
  *status = nccl_call(__func__, [&] {
    if (comm->stalled) return ncclInProgress;
    if (comm->in_progress) std::exchange(comm->in_progress, nullptr)();
    return ncclSuccess;
  });
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t /*comm*/) {
  return nccl_call(__func__, [] { count("nccl_aborts"); });
}

ncclResult_t ncclGroupStart() {
  ++depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  return nccl_call(__func__, [] {
    require(depth > 0, ncclInvalidUsage, "no group has begun");
    return --depth == 0 ? launch_group() : ncclSuccess;
  });
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return nccl_call(__func__, [&] {
    const Array array{type_of(type), {static_cast<int64_t>(count)}, {1}};
    const auto send = [=] {
      for (int rank = 0; rank < comm->size; ++rank) comm->send(rank, from, array.span_bytes());
    };
    const auto receive = [=] {
      Numbers total = array.read(comm->receive(0).data());
      for (int rank = 1; rank < comm->size; ++rank) {
        const Numbers more = array.read(comm->receive(rank).data());
        for (size_t i = 0; i < count; ++i) total[i] = combine(op, total[i], more[i]);
      }
      array.write(to, total);
    };
    add({comm, stream, send, receive}, to, array.span_bytes());
  });
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t bytes, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return nccl_call(__func__, [&] {
    require_bytes(type);
    const auto send = [=] {
      for (int rank = 0; rank < comm->size && comm->rank == root; ++rank)
        comm->send(rank, from, bytes);
    };
    add({comm, stream, send, [=] { receive_into(to, bytes, comm, root); }}, to, bytes);
  });
}

ncclResult_t ncclSend(const void* from, size_t bytes, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return nccl_call(__func__, [&] {
    require_bytes(type);
    add({comm, stream, [=] { comm->send(peer, from, bytes); }, [] {}}, from, bytes);
  });
}

ncclResult_t ncclRecv(void* to, size_t bytes, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return nccl_call(__func__, [&] {
    require_bytes(type);
    add({comm, stream, [] {}, [=] { receive_into(to, bytes, comm, peer); }}, to, bytes);
  });
}

}  // extern "C"
}  // namespace stand_in
