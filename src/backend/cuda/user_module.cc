#include "backend/cuda/user_module.h"

#include "backend/cuda/backend.h"
#include "backend/cuda/device.h"
#include "backend/cuda/nvrtc.h"

namespace mxrt::cuda {
namespace {

void launch(Device& gpu, CUfunction function, const LaunchShape& shape, void** arguments) {
  const Device::Lock lock(gpu);
  const auto& [grid, block, shared_bytes] = shape;
  constexpr int kSharedWithoutAsking = 48 * 1024;
  if (shared_bytes > kSharedWithoutAsking)
    cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
  cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes,
                 gpu.stream(), arguments, nullptr);
}

class Module final : public UserModule {
 public:
  explicit Module(KernelSource source) : source_(std::move(source)) { loaded_on(device(0)); }

  Launcher kernel(int id, const std::string& name) override {
    Device& gpu = device(id);
    const auto& [module, symbols] = loaded_on(gpu);
    const auto exported = symbols.find(name);
    const Device::Lock lock(gpu);
    CUfunction function = nullptr;
    const CUresult status = cuModuleGetFunction.attempt(
        &function, module, (exported != symbols.end() ? exported->second : name).c_str());
    require(status != CUDA_ERROR_NOT_FOUND, "the module has no kernel '", name,
            "'. Declare it extern \"C\", or list it in exports.");
    if (status != CUDA_SUCCESS) fail("kernel '", name, "' did not load: ", explain(status));
    return std::bind_front(launch, std::ref(gpu), function);
  }

 private:
  struct Loaded {
    CUmodule module;
    std::map<std::string, std::string> symbols;
  };

  const Loaded& loaded_on(Device& gpu) {
    const std::lock_guard lock(mutex_);
    if (const auto found = loaded_.find(gpu.id()); found != loaded_.end()) return found->second;
    Binary binary = compile(source_, gpu.capability());
    const Device::Lock device_lock(gpu);
    return loaded_[gpu.id()] = {gpu.load(binary.image), std::move(binary.symbols)};
  }

  KernelSource source_;
  std::mutex mutex_;
  std::map<int, Loaded> loaded_;
};

}  // namespace

std::unique_ptr<UserModule> make_user_module(KernelSource source) {
  return std::make_unique<Module>(std::move(source));
}

}  // namespace mxrt::cuda
