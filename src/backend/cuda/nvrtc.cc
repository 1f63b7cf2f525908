#include "backend/cuda/nvrtc.h"

#include <algorithm>
#include <atomic>

#include "backend/cuda/disk_cache.h"
#include "backend/cuda/installation.h"

namespace mxrt::cuda {
namespace {

std::atomic<int64_t> compilations = 0;

/// The GPU's own architecture if NVRTC knows it, or else the newest before it.
int target_for(int capability) {
  std::vector<int> known(output_of(nvrtcGetNumSupportedArchs));
  nvrtcGetSupportedArchs(known.data());
  erase_if(known, [&](int target) { return target > capability; });
  require(!known.empty(), "a GPU of compute capability ", capability / 10, ".", capability % 10,
          " is too old for NVRTC ", installation().nvrtc.version);
  return *std::max_element(known.begin(), known.end());
}

bool names_architecture(const std::string& option) {
  return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
}

template <class Size, class Get>
std::string text_of(nvrtcProgram program, const Size& size_of, const Get& get) {
  size_t size = 0;
  size_of(program, &size);
  std::string text(size, '\0');
  if (size > 0) get(program, text.data());
  return text;
}

}  // namespace

Binary compile(const KernelSource& program, int capability) {
  const int target = target_for(capability);
  const std::string architecture =
      join_text("--gpu-architecture=", target == capability ? "sm_" : "compute_", target);
  // An architecture in old code is that of the GPUs of its day.
  std::vector<const char*> options{architecture.c_str()};
  for (const std::string& option : program.options) {
    if (!names_architecture(option)) options.push_back(option.c_str());
  }

  nvrtcProgram handle =
      output_of(nvrtcCreateProgram, program.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const auto destroy = [](nvrtcProgram* ended) { nvrtcDestroyProgram.address(ended); };
  const std::unique_ptr<nvrtcProgram, decltype(destroy)> owner(&handle);
  for (const std::string& name : program.exports) nvrtcAddNameExpression(handle, name.c_str());
  ++compilations;
  const nvrtcResult status =
      nvrtcCompileProgram.attempt(handle, static_cast<int>(options.size()), options.data());
  if (status != NVRTC_SUCCESS) {
    fail("a kernel did not compile (", explain(status), "):\n",
         text_of(handle, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  }

  Binary binary{target == capability ? text_of(handle, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                     : text_of(handle, nvrtcGetPTXSize, nvrtcGetPTX),
                {}};
  for (const std::string& name : program.exports) {
    const char* symbol = nullptr;
    nvrtcGetLoweredName(handle, name.c_str(), &symbol);
    binary.symbols[name] = symbol;
  }
  return binary;
}

std::string compile_with_cache(const std::string& source, int capability) {
  // Loops compute some values more than once. A multiplication that was fused with an addition in
  // only one of them would have other bits there, so that x * s - max(x * s) could exceed 0.
  const KernelSource program{source, {"--std=c++17", "-default-device", "--fmad=false"}};
  const std::string key =
      join_text(installation().nvrtc.version, " ", capability, " ", program.options, "\n", source);
  if (std::optional<std::string> image = read_cached(key)) return *image;
  std::string image = compile(program, capability).image;
  write_cached(key, image);
  return image;
}

int64_t compilation_count() { return compilations; }

}  // namespace mxrt::cuda
