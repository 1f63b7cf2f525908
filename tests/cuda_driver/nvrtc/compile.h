// Compiles CUDA source to a shared object with g++. Results are kept under the build folder.
#pragma once

#include <string>
#include <vector>

namespace stand_in {

struct Job {
  std::string file_name;
  std::string source;
  std::vector<std::string> preprocessor_options;
  int capability = 0;
  int cuda_version = 0;
  // Fuses multiplications with additions, as NVRTC does unless it is told not to.
  bool fmad = false;
};

struct Compiled {
  std::string object;  // empty if compiling failed
  std::string log;
};

Compiled compile(const Job& job);

}  // namespace stand_in
