#pragma once

#include <memory>
#include <span>

#include "compiler/schedule/step.h"
#include "engine/fence.h"

namespace mxrt::compiler {

/// Random stream s of a call is the Philox sequence with this key and counter (block, offset + s).
struct RandomKey {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

/// The numbers that differ from one run of a plan to the next.
struct Arguments {
  std::span<const double> scalars;
  RandomKey random;
};

/// An input's memory, and a number that changes whenever that is written.
struct Tensor {
  std::byte* data;
  uint64_t version;

  bool operator==(const Tensor&) const = default;
};

struct Launch {
  /// The address of the first element of each of the step's inputs, then of its outputs.
  std::span<std::byte* const> operands;
  std::byte* scratch;
  const Arguments& arguments;

  template <class T>
  T* operand(size_t index) const {
    return reinterpret_cast<T*>(operands[index]);
  }
};

struct Packing;

/// A step, ready to run. It may run on several threads at once.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void run(const Launch& launch) const = 0;
  virtual int64_t scratch_bytes() const { return 0; }
  /// For a step with a packed weight: null if the kernel wants it row-major after all.
  virtual std::shared_ptr<const Packing> packing() const { return nullptr; }

  /// What the profiler shows after the step's kind. May be empty.
  std::string detail;
  /// Which of the back end's kernels for the primitive it is, if there are several.
  std::string_view method;
  /// It would be chosen with more care for a step that recurs.
  bool is_provisional = false;
};

using Kernels = std::vector<std::shared_ptr<const Kernel>>;

/// A kernel from a function of the Launch.
template <class Body>
std::unique_ptr<Kernel> kernel_from(Body body, int64_t scratch_bytes = 0) {
  struct Wrapper final : Kernel {
    Wrapper(Body body, int64_t bytes) : body(std::move(body)), bytes(bytes) {}
    void run(const Launch& launch) const override { body(launch); }
    int64_t scratch_bytes() const override { return bytes; }
    Body body;
    int64_t bytes;
  };
  return std::make_unique<Wrapper>(std::move(body), scratch_bytes);
}

/// A private arrangement of a weight.
struct Packing {
  /// Equal for packings that arrange equal weights alike.
  std::string name;
  int64_t bytes;
  /// Takes the row-major weight and the packed one, and needs no scratch.
  std::unique_ptr<Kernel> kernel;
};

enum class Layout : uint8_t {
  kRowMajor,
  kChannelsLast,
  /// Stride 1 on one of the last two axes, and no overlap on the other.
  kMatrices,
  kAny,
};

/// How a kernel takes its operands and gives its results.
struct Layouts {
  InlineVector<Layout> operands;
  /// One of the first two.
  Layout results = Layout::kRowMajor;
  /// See `Step::updated_input`.
  int updated_input = -1;
};

/// What a back end keeps about one plan's runs, in order to repeat them faster.
class GraphCaptures {
 public:
  virtual ~GraphCaptures() = default;
};

/// The bytes that a plan touches of an input or an output, from its start on.
struct Reach {
  int64_t bytes = 0;
  bool is_written = false;
};

/// One run of a plan.
struct Execution {
  /// Launches the kernels, given a workspace.
  std::function<void(std::byte*)> launch_all;
  int64_t workspace_bytes = 0;
  /// About how many bytes the kernels touch.
  int64_t traffic = 0;
  /// With the workspace, these three are all that the launches depend on.
  std::span<const Tensor> inputs{};
  std::span<std::byte* const> outputs{};
  Arguments arguments{};
  GraphCaptures* captures = nullptr;
  /// An index may be out of range. The run must then throw, so that its outputs get the error.
  bool checks_indices = false;
  /// With `captures`: like `launch_all`, for the inputs and then the outputs at other addresses.
  std::function<void(std::span<std::byte* const>, std::byte*)> launch_at{};
};

/// What a device supplies. It may defer work, but does it in the order given, so memory can be
/// released as soon as the work on it has been handed over.
class Backend {
 public:
  virtual ~Backend() = default;

  /// A heavy node that is declined gets decomposed.
  virtual bool accepts(const ir::Node& node, const ir::Values& operands) const = 0;
  /// Is offered a graph that begins with a product, and goes on with the elementwise work after it.
  /// Returns the last node that it can run in the product's kernel.
  virtual int claim(const ir::Graph& offer, bool has_stable_weight) const = 0;
  /// Whether a product, Fused or not, gains from a Packing of a weight that seldom changes.
  virtual bool packs_weight(const ir::Graph& graph, int product) const = 0;
  virtual Layouts layouts(const ir::Node& node, bool has_packed_weight) const = 0;
  /// Whether a Loop becomes machine code, in which arithmetic costs far less than memory does.
  virtual bool compiles_loops() const { return false; }
  /// In elements, for a Loop that holds its rows. With 0 it is given no Loop over rows.
  virtual int64_t longest_row() const { return 0; }
  /// The bytes of temporaries that it is worth keeping longer, to run several Loops as one step.
  /// With 0 it is given no such step.
  virtual int64_t room_for_batch() const { return 0; }
  /// Equal steps share the kernel, so it may not depend on their views' buffers and offsets.
  virtual std::unique_ptr<Kernel> make_kernel(const Step& step) const = 0;
  /// For steps of which each hands its result to the next as its first input, and to no other: one
  /// kernel that needs no memory for those results, or null. It takes the other inputs in turn.
  virtual std::unique_ptr<Kernel> make_chain(
      std::span<const Step> /*steps*/, std::span<const Kernels::value_type> /*kernels*/) const {
    return nullptr;
  }
  /// Changes when kernels made earlier should not be used, as with another thread count.
  virtual int64_t configuration() const = 0;

  /// Throws if the memory cannot be had.
  virtual std::byte* allocate(int64_t bytes) = 0;
  virtual void release(std::byte* data, int64_t bytes) = 0;
  virtual void empty_cache() = 0;
  /// Zeroes a whole block, if possible so that it takes up no memory until it is written.
  virtual void zero_lazily(std::byte* data, int64_t bytes) = 0;

  /// Null if a plan of so many kernels gains nothing from it.
  virtual std::unique_ptr<GraphCaptures> new_captures(
      size_t /*kernels*/, const std::function<std::vector<Reach>()>& /*reaches*/) {
    return nullptr;
  }
  virtual void execute(const Execution& execution) = 0;
  /// During a run. Null if no work is deferred.
  virtual std::shared_ptr<const engine::Fence> fence() { return nullptr; }
  /// Waits for deferred work, and raises an error that it met.
  virtual void synchronize() {}
  /// During a run: calls `launch`. The result gives the microseconds that the device spent on that
  /// work, once it is done.
  virtual std::function<double()> timed(const std::function<void()>& launch);

  /// Whether the host can address this memory.
  virtual bool is_host() const = 0;
  /// These two are done with the host's memory when they return.
  virtual void upload(std::byte* to, const std::byte* host, int64_t bytes) = 0;
  virtual void download(std::byte* host, const std::byte* from, int64_t bytes) = 0;
  /// Copies from the memory of `peer`, a device of the same kind.
  virtual void fetch(std::byte* to, Backend& peer, const std::byte* from, int64_t bytes) = 0;
};

/// Owns a block of a back end's memory.
class Memory {
 public:
  Memory(Backend& backend, int64_t bytes)
      : backend_(&backend), data_(backend.allocate(bytes)), bytes_(bytes) {}
  /// Memory that `lender` keeps alive instead.
  Memory(Backend& backend, std::byte* data, int64_t bytes, std::shared_ptr<void> lender)
      : backend_(&backend), data_(data), bytes_(bytes), lender_(std::move(lender)) {}
  ~Memory() {
    if (!lender_) backend_->release(data_, bytes_);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  Backend& backend() const { return *backend_; }
  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }

 private:
  Backend* backend_;
  std::byte* data_;
  int64_t bytes_;
  std::shared_ptr<void> lender_;
};

}  // namespace mxrt::compiler
