#pragma once

// All that the rest of the library knows of devices.

#include <array>
#include <map>

#include "backend/transport.h"
#include "base/component.h"
#include "base/context.h"
#include "compiler/backend.h"

namespace mxrt {

/// Throws, with the reason, if the device cannot be used.
compiler::Backend& backend_for(Context context);
bool is_available(Context context);

class GpuBackend : public compiler::Backend {
 public:
  /// The free and the total bytes.
  virtual std::pair<int64_t, int64_t> memory_info() = 0;
  /// The one that orders all work on its memory.
  virtual engine::Stream stream() const = 0;
  /// Waits for the work so far. Unlike `synchronize`, it leaves a bad index to be raised later.
  virtual void wait() = 0;
};

struct Gpu {
  std::string name;
  int capability;  // 90 for compute capability 9.0
  int64_t bytes;
};

/// What this machine has of a vendor's software and GPUs.
struct Installation {
  Component driver{"driver"};
  std::vector<Gpu> gpus;
  /// The major version that the libraries belong to, or else should. 0 if none would do.
  int major = 0;
  /// The extra of mxrt that has libraries for this driver and these GPUs, and its command.
  std::string extra;
  std::string install_command;
  /// Why no GPU can be used, and what to do about it. Empty if they can.
  std::string problem;
};

struct KernelSource {
  std::string source;
  std::vector<std::string> options{};
  /// C++ names of kernels, such as "scale<float>".
  std::vector<std::string> exports{};
};

struct LaunchShape {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  int shared_bytes;
};

/// A user's kernels, compiled for each GPU that they run on.
class UserModule {
 public:
  /// Enqueues a kernel. Each argument is a pointer to the bytes of its value.
  using Launcher = std::function<void(const LaunchShape& shape, void** arguments)>;

  virtual ~UserModule() = default;
  /// Throws if there is no such kernel.
  virtual Launcher kernel(int gpu, const std::string& name) = 0;
};

/// One vendor's GPUs.
class GpuPlatform {
 public:
  virtual ~GpuPlatform() = default;

  /// Adds the places of a Python environment. It has no effect once a GPU has been looked for.
  virtual void add_python_paths(std::vector<std::string> import_paths, std::string prefix) = 0;
  /// The first call starts the driver.
  virtual const Installation& installation() = 0;
  /// Those that every program needs, and if asked then the others, which it loads.
  virtual std::vector<Component> libraries(bool with_optional) = 0;
  /// How many can be used. The installation tells why none can.
  virtual int count() = 0;
  /// False in a forked child, whose parent's driver is of no use.
  virtual bool is_alive() = 0;
  /// Throws, with the reason, if that GPU cannot be used.
  virtual GpuBackend& open(int id) = 0;
  /// `Backend::synchronize` for every GPU that has been used.
  virtual void synchronize_all() = 0;
  virtual int32_t dlpack_code() const = 0;
  /// How often this process has run the kernel compiler, and replayed a graph.
  virtual int64_t compilation_count() const = 0;
  virtual int64_t replay_count() const = 0;

  /// Compiles for the first GPU, so that a mistake shows at once.
  virtual std::unique_ptr<UserModule> compile(KernelSource source) = 0;

  /// Whether the library for what follows is there.
  virtual bool has_collectives() = 0;
  /// Between one GPU of each rank. They meet through `host`.
  virtual std::unique_ptr<Transport> connect(int gpu, Transport& host, int rank, int size) = 0;
  /// Throws unless the next can be done for this dtype.
  virtual void require_sums_of(DType dtype) = 0;
  /// Within one process, by GPU: enqueues work that gives every `to` the sum of all `from`.
  virtual void sum_over_gpus(const std::map<int, Transport::Piece>& pieces) = 0;
};

/// The platform that `gpu(i)` means.
GpuPlatform& gpus();

}  // namespace mxrt
