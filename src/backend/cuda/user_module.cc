#include "backend/cuda/user_module.h"

#include "backend/cuda/backend.h"
#include "backend/cuda/device.h"

namespace mxrt::cuda {

UserModule::UserModule(Program program) : program_(std::move(program)) { loaded_on(0); }

const UserModule::Loaded& UserModule::loaded_on(int device_id) {
  Device& gpu = device(device_id);
  const std::lock_guard lock(mutex_);
  if (const auto found = loaded_.find(device_id); found != loaded_.end()) return found->second;
  Binary binary = compile(program_, gpu.capability());
  const Device::Lock device_lock(gpu);
  return loaded_[device_id] = {gpu.load(binary.image), std::move(binary.symbols)};
}

CUfunction UserModule::function(int device_id, const std::string& name) {
  const auto& [module, symbols] = loaded_on(device_id);
  const auto exported = symbols.find(name);
  const Device::Lock lock(device(device_id));
  CUfunction function = nullptr;
  const CUresult status = cuModuleGetFunction.attempt(
      &function, module, (exported != symbols.end() ? exported->second : name).c_str());
  require(status != CUDA_ERROR_NOT_FOUND, "the module has no kernel '", name,
          "'. Declare it extern \"C\", or list it in exports.");
  if (status != CUDA_SUCCESS) fail("kernel '", name, "' did not load: ", explain(status));
  return function;
}

void launch_user_kernel(int device_id, CUfunction function, const LaunchShape& shape,
                        void** arguments) {
  Device& gpu = device(device_id);
  const Device::Lock lock(gpu);
  const auto& [grid, block, shared_bytes] = shape;
  constexpr int kSharedWithoutAsking = 48 * 1024;
  if (shared_bytes > kSharedWithoutAsking)
    cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
  cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes,
                 gpu.stream(), arguments, nullptr);
}

}  // namespace mxrt::cuda
