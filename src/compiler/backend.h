#pragma once

#include <memory>
#include <span>

#include "compiler/step.h"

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
};

/// A private arrangement of a weight.
struct Packing {
  /// Equal for packings that arrange equal weights alike.
  std::string name;
  int64_t bytes;
  /// Takes the row-major weight and the packed one, and needs no scratch.
  std::unique_ptr<Kernel> kernel;
};

/// What a device supplies.
class Backend {
 public:
  virtual ~Backend() = default;

  /// A heavy node that is declined gets decomposed.
  virtual bool accepts(const ir::Node& node, const ir::Values& operands) const = 0;
  virtual std::unique_ptr<Kernel> make_kernel(const Step& step) const = 0;
  /// Changes when kernels made earlier should not be used, as with another thread count.
  virtual int64_t configuration() const = 0;

  /// Throws if the memory cannot be had.
  virtual std::byte* allocate(int64_t bytes) = 0;
  virtual void release(std::byte* data, int64_t bytes) = 0;
  virtual void empty_cache() = 0;
  /// Zeroes a whole block, if possible so that it takes up no memory until it is written.
  virtual void zero_lazily(std::byte* data, int64_t bytes) = 0;

  /// Calls `launch_all` with a workspace. `traffic` is about how many bytes its kernels touch.
  virtual void execute(int64_t workspace_bytes, int64_t traffic,
                       const std::function<void(std::byte*)>& launch_all) = 0;
};

/// Owns a block of a back end's memory.
class Memory {
 public:
  Memory(Backend& backend, int64_t bytes)
      : backend_(&backend), data_(backend.allocate(bytes)), bytes_(bytes) {}
  ~Memory() { backend_->release(data_, bytes_); }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }

 private:
  Backend* backend_;
  std::byte* data_;
  int64_t bytes_;
};

}  // namespace mxrt::compiler
