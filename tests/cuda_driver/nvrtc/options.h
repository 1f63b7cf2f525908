// NVRTC's targets and options.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace stand_in {

// Of the NVRTC that is imitated: 12090 or 13000.
int nvrtc_version();
std::vector<int> supported_targets();

struct Options {
  int capability = supported_targets().front();
  bool cubin = false;
  bool fmad = true;
  std::vector<std::string> for_preprocessor;
  std::string complaint;
};

Options parse_options(std::span<const char* const> words);

}  // namespace stand_in
