// Loading modules and launching their kernels.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/driver.h"
#include "driver/grid.h"
#include "driver/module.h"
#include "machine/handles.h"
#include "machine/stream.h"
#include "ptx.h"
#include "settings.h"

namespace stand_in {
namespace {

constexpr size_t kMostThreads = 1024;
constexpr size_t kDefaultSharedBytes = size_t{48} << 10;
constexpr size_t kMostParameterBytes = 4096;  // more only from CUDA 12.1 and sm_70 on

struct Loaded {
  CUcontext context;
  std::optional<Module> module;  // none if the driver only loads
  std::map<std::string, CUfunction> functions;
};

struct Function {
  CUcontext context;
  std::string name;
  const Module* module = nullptr;
  const Kernel* kernel = nullptr;
  size_t static_shared_bytes = 0;
  size_t most_dynamic_shared_bytes = kDefaultSharedBytes;
};

using Modules = Handles<CUmodule, Loaded, CUDA_ERROR_INVALID_HANDLE>;
using Functions = Handles<CUfunction, Function, CUDA_ERROR_INVALID_HANDLE>;

Module load_cubin(const void* image, int capability) {
  const Module module(elf_at(image));
  const int target = module.target().capability;
  require(target / 10 == capability / 10 && target <= capability, CUDA_ERROR_NO_BINARY_FOR_GPU,
          "the CUBIN is for another GPU");
  return module;
}

Module load_ptx(std::string_view text, int capability) {
  require(text.starts_with(kPtxHeading), CUDA_ERROR_INVALID_IMAGE, "neither CUBIN nor PTX");
  const Module module(from_ptx(text));
  require(module.target().cuda_version <= settings::driver_version(),
          CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver");
  require(module.target().capability <= capability, CUDA_ERROR_INVALID_PTX,
          "the PTX is for a newer GPU");
  return module;
}

Function& current_function(CUfunction handle) {
  Function& function = Functions::at(handle);
  require(function.context == &current(), CUDA_ERROR_INVALID_HANDLE,
          "the function is not one of the current context");
  return function;
}

void check_limits(const Function& function, const Grid& grid) {
  const auto within = [](Index size, Index most) {
    return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
  };
  require_value(within(grid.blocks, {0x7fffffff, 65535, 65535}), "the grid is empty or too large");
  require_value(within(grid.threads, {1024, 1024, 64}), "the block is empty or too large");
  require_value(size_t{grid.threads.x} * grid.threads.y * grid.threads.z <=
                    (function.kernel ? function.kernel->most_threads : kMostThreads),
                "the block has too many threads");
  require_value(grid.dynamic_shared_bytes <= function.most_dynamic_shared_bytes,
                "the launch asks for too much shared memory");
}

// A launch copies its arguments at once.
class Arguments {
 public:
  Arguments(const Kernel& kernel, void* const* values) {
    require_value(values || kernel.parameter_count == 0, "the kernel takes arguments");
    size_t end = 0;
    for (const auto& [size, alignment] : std::span(kernel.parameters, kernel.parameter_count)) {
      offsets_.push_back((end + alignment - 1) / alignment * alignment);
      end = offsets_.back() + size;
      storage_.resize(end / sizeof(Unit) + 1);
      std::memcpy(reinterpret_cast<char*>(storage_.data()) + offsets_.back(), *values++, size);
    }
    require_value(end <= kMostParameterBytes, "the parameters take more than 4 KiB");
  }

  std::vector<void*> pointers() {
    std::vector<void*> all;
    for (size_t offset : offsets_) all.push_back(reinterpret_cast<char*>(storage_.data()) + offset);
    return all;
  }

 private:
  struct alignas(64) Unit {
    std::array<char, 64> bytes;
  };
  std::vector<Unit> storage_;
  std::vector<size_t> offsets_;
};

}  // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
  return driver_call(__func__, [&] {
    Loaded loaded{&current(), {}, {}};
    const int capability = current().capability;
    if (!settings::load_only()) {
      loaded.module = is_elf(image) ? load_cubin(image, capability)
                                    : load_ptx(static_cast<const char*>(image), capability);
    }
    count(is_elf(image) ? "cubin_loads" : "ptx_loads");
    *handle = Modules::add(loaded);
  });
}

CUresult cuModuleGetFunction(CUfunction* handle, CUmodule module, const char* name) {
  return driver_call(__func__, [&] {
    Loaded& loaded = Modules::at(module);
    require(loaded.context == &current(), CUDA_ERROR_INVALID_HANDLE,
            "the module is not one of the current context");
    Function function{loaded.context, name};
    if (loaded.module) {
      function.module = &*loaded.module;
      function.kernel = function.module->kernel(name);
      if (!function.kernel) return CUDA_ERROR_NOT_FOUND;
      // Of several kernels it is not known which uses what.
      if (function.module->target().kernel_count == 1) {
        function.static_shared_bytes = function.module->static_shared_bytes();
      }
      require_value(function.static_shared_bytes <= kDefaultSharedBytes,
                    "the kernel declares more than 48 KiB of shared memory");
      function.most_dynamic_shared_bytes -= function.static_shared_bytes;
    }
    CUfunction& known = loaded.functions[name];
    if (!known) known = Functions::add(function);
    *handle = known;
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return driver_call(__func__, [&] {
    Function& function = current_function(handle);
    require_imitated(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     "this attribute is not imitated");
    require_value(value >= 0 && function.static_shared_bytes + value <= kMostSharedBytes,
                  "the device has less shared memory");
    function.most_dynamic_shared_bytes = value;
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction handle, int threads,
                                                     size_t dynamic_shared_bytes) {
  return driver_call(__func__, [&] {
    require_value(threads > 0, "the block is empty");
    const size_t shared = current_function(handle).static_shared_bytes + dynamic_shared_bytes;
    *blocks = std::min<size_t>(
        {32, 2 * kMostThreads / threads, kMostSharedBytes / std::max<size_t>(shared, 1)});
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** values, void** extra) {
  return driver_call(__func__, [&] {
    const Function& function = current_function(handle);
    require_imitated(!extra, "packed arguments are not imitated");
    const Grid grid{{grid_x, grid_y, grid_z},
                    {block_x, block_y, block_z},
                    shared_bytes,
                    current().device % 2 == 1};
    check_limits(function, grid);
    Work work{"kernel " + function.name, [] {}};
    if (function.kernel) {
      work.run = [&function, grid, arguments = Arguments(*function.kernel, values)]() mutable {
        run_grid(*function.module, *function.kernel, grid, arguments.pointers().data());
      };
    }
    enqueue(stream, std::move(work));
    count("kernel_launches");
  });
}

}  // extern "C"
}  // namespace stand_in
