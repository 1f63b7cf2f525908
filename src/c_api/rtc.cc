// Users' own GPU kernels.

#include "c_api/handles.h"
#include "runtime/call/user_kernel.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

using Module = std::shared_ptr<UserModule>;

struct Kernel {
  struct Parameter {
    bool is_array;
    bool is_const;
    DType dtype;
  };

  Module module;
  std::string name;
  std::vector<Parameter> parameters{};
};

KernelArgument argument_for(const Kernel::Parameter& parameter, void* given) {
  if (!parameter.is_array)
    return {{}, false, std::string(static_cast<const char*>(given), size_of(parameter.dtype))};
  const NDArray& array = array_of(given);
  require(array.dtype() == parameter.dtype, "the kernel takes an array of ", parameter.dtype,
          ", but got one of ", array.dtype());
  return {array.detached(), !parameter.is_const};
}

}  // namespace

int MXRtcCudaModuleCreate(const char* source, int option_count, const char** options,
                          int export_count, const char** exports, CudaModuleHandle* result) {
  return guard(NEEDS(source, result), [&] {
    *result = new Module(gpus().compile({source, texts(options, option_count, "options"),
                                         texts(exports, export_count, "exports")}));
  });
}

int MXRtcCudaModuleFree(CudaModuleHandle module) { return release<Module>(module); }

int MXRtcCudaKernelCreate(CudaModuleHandle module, const char* name, int count, int* is_array,
                          int* is_const, int* dtypes, CudaKernelHandle* result) {
  return guard(NEEDS(module, name, result), [&] {
    Kernel kernel{behind<Module>(module), name};
    kernel.module->kernel(0, name);
    items(is_array, count, "is_array");
    items(is_const, count, "is_const");
    items(dtypes, count, "dtypes");
    for (int i = 0; i < count; ++i)
      kernel.parameters.push_back({is_array[i] != 0, is_const[i] != 0, dtype_from_flag(dtypes[i])});
    *result = new Kernel(std::move(kernel));
  });
}

int MXRtcCudaKernelFree(CudaKernelHandle kernel) { return release<Kernel>(kernel); }

int MXRtcCudaKernelCall(CudaKernelHandle kernel, int device_id, void** arguments, uint32_t grid_x,
                        uint32_t grid_y, uint32_t grid_z, uint32_t block_x, uint32_t block_y,
                        uint32_t block_z, uint32_t shared_bytes) {
  return guard(NEEDS(kernel), [&] {
    const auto& [module, name, parameters] = behind<Kernel>(kernel);
    std::vector<KernelArgument> given;
    for (void* argument : present_items(arguments, std::ssize(parameters), "arguments"))
      given.push_back(argument_for(parameters[given.size()], argument));
    run_user_kernel(
        *module, name, {DeviceType::kGpu, device_id},
        {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, narrowed<int>(shared_bytes)},
        given);
  });
}
