#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backend/cuda/vendor.h"

namespace mxrt::cuda {

/// Adds the places of a Python environment. It has no effect once a GPU has been looked for.
void add_python_paths(std::vector<std::string> import_paths, std::string prefix);

/// The folder of this library.
std::filesystem::path own_folder();

/// A name for dlopen, and whether it counts only if the process has it open already.
struct Candidate {
  std::string file;
  bool only_if_loaded = false;
};

/// The file name of the library in that major version of CUDA.
std::string soname(Library library, int major);
/// Where to look for it, best first.
std::vector<Candidate> candidates(Library library, int major);

}  // namespace mxrt::cuda
