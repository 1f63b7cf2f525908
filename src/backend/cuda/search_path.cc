#include "backend/cuda/search_path.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace mxrt::cuda {
namespace {

namespace fs = std::filesystem;

struct Names {
  const char* file;
  int version_in_cuda12;
  int version_in_cuda13;
  /// Its folder under nvidia/ in the wheels for CUDA 12. Those for 13 share one, except cuDNN and
  /// NCCL.
  const char* wheel;
};

constexpr std::array<Names, 7> kNames{{{"libcuda", 1, 1, ""},
                                       {"libnvrtc", 12, 13, "cuda_nvrtc"},
                                       {"libcublasLt", 12, 13, "cublas"},
                                       {"libcudnn", 9, 9, "cudnn"},
                                       {"libcusolver", 11, 12, "cusolver"},
                                       {"libcufft", 11, 12, "cufft"},
                                       {"libnccl", 2, 2, "nccl"}}};

struct PythonPaths {
  std::vector<std::string> imports;
  std::string prefix;
};

PythonPaths& python_paths() {
  static auto* const instance = new PythonPaths;
  return *instance;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

fs::path own_folder() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&python_paths), &self);
  return fs::path(self.dli_fname).parent_path();
}

void add_python_paths(std::vector<std::string> import_paths, std::string prefix) {
  python_paths() = {std::move(import_paths), std::move(prefix)};
}

std::string soname(Library library, int major) {
  const Names& names = kNames[static_cast<size_t>(library)];
  return join_text(names.file, ".so.",
                   major == 12 ? names.version_in_cuda12 : names.version_in_cuda13);
}

std::vector<Candidate> candidates(Library library, int major) {
  const std::string file = soname(library, major);
  std::vector<Candidate> found;
  const auto look_in = [&](const fs::path& root, const fs::path& folder) {
    std::error_code unreadable;
    const fs::path path = root / folder / file;
    const auto is_same = [&](const Candidate& other) {
      return other.file.starts_with('/') && fs::equivalent(path, other.file, unreadable);
    };
    if (!root.empty() && fs::exists(path, unreadable) && std::ranges::none_of(found, is_same))
      found.push_back({path});
  };

  const std::string chosen = variable("MXRT_CUDA_PATH");
  std::istringstream folders(chosen);
  for (std::string folder; std::getline(folders, folder, ':');) look_in(folder, "");
  if (library == Library::kDriver) {
    found.push_back({file});
    look_in("/usr/local", "nvidia/lib64");  // where GKE mounts it
  }
  if (library == Library::kDriver || !chosen.empty()) return found;

  found.push_back({file, true});
  const bool shares_folder = major > 12 && library != Library::kCudnn && library != Library::kNccl;
  const std::string wheel = join_text(
      "nvidia/",
      shares_folder ? join_text("cu", major) : kNames[static_cast<size_t>(library)].wheel, "/lib");
  for (const std::string& root : python_paths().imports) look_in(root, wheel);
  look_in(own_folder().parent_path(), wheel);  // for programs that use our wheel without Python
  look_in(python_paths().prefix, "lib");
  look_in(variable("CONDA_PREFIX"), "lib");
  look_in(variable("CUDA_HOME"), "lib64");
  look_in(variable("CUDA_PATH"), "lib64");
  found.push_back({file});
  look_in("/usr/local", join_text("cuda-", major, "/lib64"));
  look_in("/usr/local", "cuda/lib64");
  return found;
}

}  // namespace mxrt::cuda
