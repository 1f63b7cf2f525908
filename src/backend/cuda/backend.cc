#include "backend/cuda/backend.h"

#include <algorithm>
#include <atomic>
#include <set>

#include "backend/cuda/graphs.h"
#include "backend/cuda/installation.h"
#include "backend/cuda/library_kernel.h"
#include "backend/cuda/settings.h"
#include "backend/cuda/staging.h"
#include "base/fallbacks.h"

namespace mxrt::cuda {
namespace {

/// Enough to tell a model's kernels apart in a profile.
std::string describe(const Step& step) {
  const View& output = step.outputs[0];
  if (const auto* loop = std::get_if<compiler::Loop>(&step.work)) {
    const auto reduces = [](const auto& result) { return result.reducer.has_value(); };
    return join_text(output.dtype, " ", loop->domain, ", ", step.inputs.size(), " in, ",
                     step.outputs.size(), " out",
                     std::ranges::any_of(loop->results, reduces) ? ", reducing" : "");
  }
  if (const auto* loops = std::get_if<compiler::Loops>(&step.work))
    return join_text(output.dtype, ", ", loops->size(), " from ", loops->front().domain, " on");
  std::string text = join_text((step.inputs.empty() ? output : step.inputs[0]).dtype);
  for (size_t i = 0; i < std::min<size_t>(step.inputs.size(), 2); ++i)
    text += join_text(" ", step.inputs[i].shape);
  return join_text(text, " to ", output.shape);
}

/// The bytes of the step's operands, of which a gather or a scatter touches only some.
int64_t traffic_of(const Step& step) {
  const auto bytes = [](const View& view) {
    return compiler::footprint(view) * size_of(view.dtype);
  };
  if (const auto* primitive = std::get_if<ir::Primitive>(&step.work)) {
    if (ir::is<ir::Gather>(*primitive)) return bytes(step.inputs[1]) + 2 * bytes(step.outputs[0]);
    if (ir::is<ir::Scatter>(*primitive)) return bytes(step.inputs[1]) + 3 * bytes(step.inputs[2]);
  }
  int64_t total = 0;
  for (const View* view : step.operands()) total += bytes(*view);
  return total;
}

class StreamFence final : public engine::Fence {
 public:
  explicit StreamFence(CUstream stream) { event_.record(stream); }
  void hold_back(engine::Stream stream) const override {
    event_.hold_back(static_cast<CUstream>(stream));
  }

 private:
  Event event_;
};

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(int id) : device_(id) {}

  Device& device() { return device_; }

  int claim(const ir::Graph& offer, bool /*has_stable_weight*/) const override {
    const ir::Node& product = offer[offer.input_count()];
    if (ir::is<ir::Convolution>(product.primitive))
      return PostOps::claim(offer, PostOps::UpTo::kRelu);
    // cuBLASLt does not promise that its ReLU passes NaN on.
    return product.type.shape.size() == 2 ? PostOps::claim(offer, PostOps::UpTo::kResidual)
                                          : offer.input_count();
  }

  bool packs_weight(const ir::Graph& graph, int product) const override {
    return ir::is<ir::Convolution>(ir::core_of(graph[product].primitive));
  }

  compiler::Layouts layouts(const ir::Node& node, bool has_packed_weight) const override {
    return usual_layouts(
        node, has_packed_weight ? compiler::Layout::kRowMajor : compiler::Layout::kChannelsLast);
  }

  bool accepts(const ir::Node& node, const ir::Values& operands) const override {
    // Decomposition is the usual way for these.
    const auto is_empty = [](ir::Value operand) { return operand.size() == 0; };
    if (ir::is<ir::ArgReduce>(node.primitive) ||
        (node.type.size() == 0 && !ir::has_several_results(node.primitive)) ||
        std::ranges::any_of(operands, is_empty))
      return false;
    const Objection objection = object_to(node, operands);
    if (!objection.empty())
      count_fallback(compiler::kind_of(node.primitive), kDecomposed, objection);
    return objection.empty();
  }

  bool compiles_loops() const override { return true; }
  int64_t longest_row() const override { return int64_t{kThreads} * kRowElementsEach; }
  int64_t room_for_batch() const override { return int64_t{64} << 20; }

  std::unique_ptr<Kernel> make_kernel(const Step& step) const override {
    const Device::Lock lock(device_);
    std::unique_ptr<Kernel> kernel = make_unnamed_kernel(step);
    kernel->detail = join_text(describe(step), ", ", traffic_of(step), " bytes");
    return kernel;
  }

  int64_t configuration() const override { return 0; }

  std::byte* allocate(int64_t bytes) override { return device_.allocate(bytes); }
  void release(std::byte* data, int64_t /*bytes*/) override { device_.release(data); }
  void empty_cache() override {
    staging_.clear();
    device_.empty_cache();
  }
  void zero_lazily(std::byte* data, int64_t bytes) override {
    const Device::Lock lock(device_);
    if (bytes > 0) cuMemsetD8Async(address_of(data), 0, bytes, device_.stream());
  }

  std::unique_ptr<compiler::GraphCaptures> new_captures(
      size_t kernels, const std::function<std::vector<compiler::Reach>()>& reaches) override {
    if (!settings().graphs || kernels < Graphs::kFewestKernels) return nullptr;
    return std::make_unique<Graphs>(reaches());
  }

  void execute(const compiler::Execution& execution) override {
    const Device::Lock lock(device_);
    if (device_.is_running()) {
      // This is the decomposition of a step, and the plan around it has the workspace.
      device_.forbid_capture(kHasFallenBack);
      execution.launch_all(Loan(device_, execution.workspace_bytes).data());
      return;
    }
    std::byte* workspace = device_.begin_run(execution.workspace_bytes);
    const auto end_run = [](Device* device) { device->end_run(); };
    const std::unique_ptr<Device, decltype(end_run)> running(&device_);
    if (execution.captures != nullptr) {
      static_cast<Graphs*>(execution.captures)->run(device_, execution, workspace);
    } else {
      execution.launch_all(workspace);
    }
    // Under the lock, so that the fault can be no other plan's.
    if (execution.checks_indices) synchronize();
  }

  std::shared_ptr<const engine::Fence> fence() override {
    return std::make_shared<StreamFence>(device_.stream());
  }

  std::pair<int64_t, int64_t> memory_info() override { return device_.memory_info(); }
  engine::Stream stream() const override { return device_.stream(); }
  void wait() override { device_.wait(); }

  void synchronize() override {
    device_.wait();
    device_.raise_fault();
  }

  std::function<double()> timed(const std::function<void()>& launch) override {
    return [this, watch = std::make_shared<Stopwatch>(device_.stream(), launch)] {
      const Current current(device_.context());
      return watch->microseconds();
    };
  }

  bool is_host() const override { return false; }
  void upload(std::byte* to, const std::byte* host, int64_t bytes) override {
    staging_.upload(to, host, bytes);
  }
  void download(std::byte* host, const std::byte* from, int64_t bytes) override {
    staging_.download(host, from, bytes);
    device_.raise_fault();
  }

  void fetch(std::byte* to, Backend& peer, const std::byte* from, int64_t bytes) override {
    if (bytes == 0) return;
    Device& source = static_cast<CudaBackend&>(peer).device_;
    // One lock at a time, or two copies in opposite directions could wait for each other.
    std::optional<Event> written;
    std::optional<Event> read;
    {
      const Device::Lock lock(source);
      written.emplace().record(source.stream());
    }
    {
      const Device::Lock lock(device_);
      befriend(source);
      written->hold_back(device_.stream());
      cuMemcpyPeerAsync(address_of(to), device_.context(), address_of(from), source.context(),
                        bytes, device_.stream());
      read.emplace().record(device_.stream());
    }
    const Device::Lock lock(source);
    read->hold_back(source.stream());
  }

 private:
  Objection object_to(const ir::Node& node, const ir::Values& operands) const {
    constexpr int kFirstWithBfloat16 = 80;
    if (!is_float(node.type.dtype)) return "NVIDIA's libraries take no integers";
    if (operands[0].dtype() == DType::kBfloat16 && device_.capability() < kFirstWithBfloat16)
      return "bfloat16 needs compute capability 8.0";
    const Device::Lock lock(device_);
    return ir::match_kind(
        node.primitive, [&](const ir::MatMul&) { return object_to_matmul(operands); },
        [&](const ir::Convolving auto&) { return object_to_convolution(device_, node, operands); },
        [&](const ir::Pooling auto&) { return object_to_pool(node, operands); },
        [&](const ir::Recurring auto&) { return object_to_recurrence(device_, node, operands); },
        [&](const ir::Attending auto&) { return object_to_attention(device_, node, operands); },
        [](const ir::ArgReduce&) { return Objection("no library has it"); },
        [](const ir::Light auto&) { return Objection(); });
  }

  std::unique_ptr<Kernel> make_unnamed_kernel(const Step& step) const {
    if (std::holds_alternative<compiler::Loop>(step.work)) return make_loop(device_, step);
    if (std::holds_alternative<compiler::Loops>(step.work)) return make_loops(device_, step);
    const auto by_library = [&](auto* make) {
      return with_fallbacks(device_, step, [&] { return make(device_, step); });
    };
    const auto never = []() -> std::unique_ptr<Kernel> { fail("this primitive is no kernel's"); };
    return ir::match_kind(
        step.primitive(), [&](const ir::MatMul&) { return by_library(make_matmul); },
        [&](const ir::Convolving auto&) { return by_library(make_convolution); },
        [&](const ir::Pooling auto&) { return by_library(make_pool); },
        [&](const ir::Recurring auto&) { return by_library(make_recurrence); },
        [&](const ir::Attending auto&) { return by_library(make_attention); },
        [&](const ir::Gather&) { return make_gather(device_, step); },
        [&](const ir::Scatter& p) { return make_scatter(device_, step, p.combine); },
        [&](const ir::ArgSort& p) {
          return make_arg_sort(device_, step.inputs[0], p.descending, step.outputs[0].shape[1]);
        },
        [&](const ir::Scan&) { return make_scan(device_, step.inputs[0]); },
        [&](const ir::Iota&) { return make_iota(device_, step); },
        [&](const ir::Random& p) { return make_random(device_, step, p); },
        [&](const ir::Host& p) {
          return p.routine ? make_routine(device_, *p.routine) : make_host(device_, step, p);
        },
        [&](const ir::ArgReduce&) { return never(); },
        [&](const ir::NeverAStep auto&) { return never(); });
  }

  /// Opens the direct path. Without it copies still work, by way of the host.
  void befriend(const Device& peer) {
    if (!peers_.insert(peer.id()).second || peer.id() == device_.id()) return;
    if (output_of(cuDeviceCanAccessPeer, output_of(cuDeviceGet, device_.id()),
                  output_of(cuDeviceGet, peer.id())) != 0)
      cuCtxEnablePeerAccess.attempt(peer.context(), 0);
  }

  mutable Device device_;
  Staging staging_{device_};
  std::set<int> peers_;
};

struct Slot {
  std::once_flag opened;
  std::atomic<CudaBackend*> backend = nullptr;
};

/// One for each GPU, once any has been asked for. They last as long as the process.
std::atomic<std::vector<Slot>*> all_slots = nullptr;

CudaBackend& open(int id) {
  require_driver();
  const Installation& found = installation();
  require(found.problem.empty(), "no GPU is available for gpu(", id, "): ", found.problem,
          ". Use mx.cpu() meanwhile; `python -m mxnet doctor` shows what was found.");
  const int count = gpu_count();
  require(id >= 0 && id < count, "there is no gpu(", id, "): this process sees ", count,
          count == 1 ? " GPU" : " GPUs", ", numbered from 0");
  static std::vector<Slot>* const kSlots = all_slots = new std::vector<Slot>(count);
  Slot& slot = (*kSlots)[id];
  if (slot.backend == nullptr)
    std::call_once(slot.opened, [&] { slot.backend = new CudaBackend(id); });
  return *slot.backend;
}

}  // namespace

int gpu_count() {
  return installation().problem.empty() ? static_cast<int>(installation().gpus.size()) : 0;
}

GpuBackend& backend(int id) { return open(id); }
Device& device(int id) { return open(id).device(); }

void synchronize_all() {
  if (all_slots == nullptr || driver_is_lost()) return;
  for (const Slot& slot : *all_slots) {
    if (CudaBackend* used = slot.backend) used->synchronize();
  }
}

}  // namespace mxrt::cuda
