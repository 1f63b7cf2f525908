#include "backend/cuda/installation.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "backend/cuda/cudnn/version.h"
#include "backend/cuda/search_path.h"

namespace mxrt::cuda {
namespace {

constexpr int kOldestMajor = 12;
constexpr int kNewestMajor = 13;
constexpr int kOldestCapability = 50;
constexpr int kOldestCapabilityOfCuda13 = 75;

constexpr size_t kFirstCudnnFromTuringOn = 91100;
/// Those of cuBLAS 13.2 and later have been seen to fail on driver 580, which supports CUDA 13.0.
constexpr size_t kFirstCublasPastDriver580 = 130200;
constexpr int kCudaOfDriver580 = 13000;

/// Returns the path of what it has bound, or an empty one. `trouble` gets the loader's word on a
/// file that is there but does not open.
std::string bind_candidate(Library library, const Candidate& candidate, std::string& trouble) {
  const auto& [file, only_if_loaded] = candidate;
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | (only_if_loaded ? RTLD_NOLOAD : 0));
  if (handle == nullptr) {
    if (file.find('/') != std::string::npos) trouble = join_text(" (", dlerror(), ")");
    return "";
  }
  bind(library, handle);
  link_map* loaded = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  return loaded->l_name;
}

std::string open_first(Library library, int major, std::string& trouble) {
  for (const Candidate& candidate : candidates(library, major)) {
    if (std::string path = bind_candidate(library, candidate, trouble); !path.empty()) return path;
  }
  return "";
}

/// Each extra but the two plain ones holds a library back.
void choose_extra(Installation& found, bool before_turing) {
  found.extra = join_text("cuda", found.major);
  found.install_command = join_text("pip install \"mxrt[", found.extra, "]\"");
  if (before_turing) {
    found.extra += "-pre-turing";
    found.install_command += " \"nvidia-cudnn-cu12<9.11\"";
  } else if (found.major == kNewestMajor && output_of(cuDriverGetVersion) == kCudaOfDriver580) {
    found.extra += "-r580";
    found.install_command += " \"nvidia-cublas<13.2\"";
  }
}

std::string three_part_version(size_t number) {
  return join_text(number / 10000, ".", number / 100 % 100, ".", number % 100);
}

Gpu describe_gpu(int id) {
  const CUdevice device = output_of(cuDeviceGet, id);
  std::array<char, 256> name{};
  cuDeviceGetName(name.data(), name.size() - 1, device);
  return {
      name.data(),
      10 * output_of(cuDeviceGetAttribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) +
          output_of(cuDeviceGetAttribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device),
      static_cast<int64_t>(output_of(cuDeviceTotalMem, device))};
}

/// Each step throws what the user has to know.
class Search {
 public:
  Installation run() && {
    try {
      start_driver();
      choose_major();
      open_libraries();
    } catch (const Error& error) {
      found_.problem = error.what();
    }
    return std::move(found_);
  }

 private:
  void start_driver() {
    found_.driver.path = open_first(Library::kDriver, 0, trouble_);
    require(!found_.driver.path.empty(), "no NVIDIA driver is installed (libcuda.so.1 is missing)",
            trouble_);
    const int version = output_of(cuDriverGetVersion);
    driver_major_ = version / 1000;
    found_.driver.version = join_text("CUDA ", driver_major_, ".", version % 1000 / 10);
    require(driver_major_ >= kOldestMajor, "the NVIDIA driver is too old: it supports ",
            found_.driver.version, ". Install version 525 or later, which supports CUDA 12");
    const CUresult status = cuInit.attempt(0);
    require(status != CUDA_ERROR_NO_DEVICE,
            "the NVIDIA driver sees no GPU; CUDA_VISIBLE_DEVICES may be hiding them");
    if (status != CUDA_SUCCESS) fail("the NVIDIA driver did not start: ", explain(status));
    watch_for_forks();
    const int count = output_of(cuDeviceGetCount);
    require(count > 0, "the NVIDIA driver sees no GPU");
    for (int id = 0; id < count; ++id) found_.gpus.push_back(describe_gpu(id));
  }

  void choose_major() {
    const auto needs_cuda12 = [](const Gpu& gpu) {
      return gpu.capability >= kOldestCapability && gpu.capability < kOldestCapabilityOfCuda13;
    };
    before_turing_ = std::ranges::any_of(found_.gpus, needs_cuda12);
    newest_ = before_turing_ ? kOldestMajor : std::min(driver_major_, kNewestMajor);
    found_.major = newest_;
  }

  /// cuDNN has one file name for both versions, and a process can hold only one. So it decides.
  void open_libraries() {
    std::string unsuitable;
    for (const Candidate& candidate : candidates(Library::kCudnn, newest_)) {
      std::optional<CudnnVersion> version;
      if (!candidate.only_if_loaded) version = ask_cudnn_apart(candidate.file);
      const bool is_loaded = !version;
      if (is_loaded) {
        const std::string path = bind_candidate(Library::kCudnn, candidate, trouble_);
        if (path.empty()) continue;
        version = {cudnnGetVersion(), cudnnGetCudartVersion(), path};
      }
      unsuitable = why_not(*version);
      if (unsuitable.empty() && open_companions(cuda_major(*version), unsuitable)) {
        found_.cudnn.path = bind_candidate(Library::kCudnn, {version->path}, trouble_);
        if (found_.cudnn.path.empty()) continue;
        found_.cudnn.version = three_part_version(version->cudnn);
        choose_extra(found_, before_turing_);
        return;
      }
      // Its other files would serve any that we loaded beside it.
      if (is_loaded) {
        unsuitable += join_text(", and this process has already loaded ", version->path);
        break;
      }
    }
    if (unsuitable.empty()) {
      unsuitable = "cuDNN 9 (libcudnn.so.9) was not found" + trouble_;
      // Only to report what is there, and to advise the version that is nearest to whole.
      std::string ignored;
      for (int major = newest_; major >= kOldestMajor && !open_companions(major, ignored); --major)
        found_.major = newest_;
    }
    choose_extra(found_, before_turing_);
    fail(unsuitable, ". To get what is needed: ", found_.install_command);
  }

  static int cuda_major(const CudnnVersion& version) {
    return static_cast<int>(version.cuda / 1000);
  }

  /// Empty if it will do.
  std::string why_not(const CudnnVersion& version) const {
    const int major = cuda_major(version);
    const std::string start =
        join_text("the cuDNN that is installed is for CUDA ", major, ", but ");
    if (major > kNewestMajor || major < kOldestMajor)
      return start + "mxrt works with CUDA 12 and 13";
    if (major > driver_major_) {
      return join_text(start, "the driver is too old for that: it supports ", found_.driver.version,
                       ", and CUDA 13 needs driver 580");
    }
    if (major > newest_) return start + "that version has dropped a GPU of this machine";
    if (before_turing_ && version.cudnn >= kFirstCudnnFromTuringOn) {
      return join_text(
          "cuDNN ", three_part_version(version.cudnn),
          " has dropped the GPUs before compute capability 7.5, and this machine has one");
    }
    return "";
  }

  bool open_companions(int major, std::string& unsuitable) {
    found_.major = major;
    std::string trouble;
    found_.nvrtc = {found_.nvrtc.name, "", open_first(Library::kNvrtc, major, trouble)};
    found_.cublas_lt = {found_.cublas_lt.name, "", open_first(Library::kCublasLt, major, trouble)};
    if (!found_.nvrtc.path.empty()) finish_nvrtc();
    if (!found_.cublas_lt.path.empty())
      found_.cublas_lt.version = three_part_version(cublasLtGetVersion());
    if (!found_.nvrtc.path.empty() && !found_.cublas_lt.path.empty()) return true;
    const bool has_nvrtc = !found_.nvrtc.path.empty();
    unsuitable = join_text(has_nvrtc ? "cuBLASLt" : "NVRTC", " for CUDA ", major, " (",
                           soname(has_nvrtc ? Library::kCublasLt : Library::kNvrtc, major),
                           ") was not found", trouble);
    return false;
  }

  void finish_nvrtc() {
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    found_.nvrtc.version = join_text(major, ".", minor);
    // NVRTC opens this by name alone, and so would miss it in a wheel's folder.
    const auto builtins = std::filesystem::path(found_.nvrtc.path)
                              .replace_filename("libnvrtc-builtins.so." + found_.nvrtc.version);
    dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
  }

  Installation found_;
  std::string trouble_;
  int driver_major_ = 0;
  int newest_ = 0;
  bool before_turing_ = false;
};

Component open_with(Library library, const char* name, std::string (*version)()) {
  Component component{name};
  std::string trouble;
  if (installation().major > 0) component.path = open_first(library, installation().major, trouble);
  if (!component.path.empty()) component.version = version();
  return component;
}

template <auto& kProperty>
std::string version_by() {
  int major = 0;
  int minor = 0;
  kProperty(MAJOR_VERSION, &major);
  kProperty(MINOR_VERSION, &minor);
  return join_text(major, ".", minor);
}

}  // namespace

const Installation& installation() {
  static const auto* const kFound = new Installation(Search().run());
  return *kFound;
}

std::string advice_on_cublas() {
  if (cublasLtGetVersion() < kFirstCublasPastDriver580 ||
      output_of(cuDriverGetVersion) > kCudaOfDriver580)
    return "";
  return join_text("cuBLAS ", installation().cublas_lt.version,
                   " needs a newer driver than 580, which supports ", installation().driver.version,
                   ". Update the driver, or: ", installation().install_command);
}

const Component& open_optional(Library library) {
  if (library == Library::kNccl) {
    static const Component kNccl =
        open_with(library, "NCCL", [] { return three_part_version(output_of(ncclGetVersion)); });
    return kNccl;
  }
  if (library == Library::kCufft) {
    static const Component kCufft = open_with(library, "cuFFT", version_by<cufftGetProperty>);
    return kCufft;
  }
  static const Component kCusolver =
      open_with(library, "cuSOLVER", version_by<cusolverGetProperty>);
  return kCusolver;
}

}  // namespace mxrt::cuda
