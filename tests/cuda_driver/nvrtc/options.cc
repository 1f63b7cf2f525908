#include "nvrtc/options.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace stand_in {
namespace {

using Names = std::initializer_list<std::string_view>;

std::optional<std::string> after(std::string_view word, Names prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (word.starts_with(prefix)) return std::string(word.substr(prefix.size()));
  }
  return std::nullopt;
}

// Valid for NVRTC, and of no consequence on the host.
bool is_ignored(std::string_view word) {
  for (const std::string_view flag :
       {"-default-device", "--device-as-default-execution-space", "--no-cache", "-no-cache",
        "--use_fast_math", "-use_fast_math", "--generate-line-info", "-lineinfo", "--device-debug",
        "-G", "--disable-warnings", "-w", "--restrict", "-restrict"}) {
    if (word == flag) return true;
  }
  if (const auto dialect = after(word, {"--std=c++", "-std=c++"})) {
    return dialect == "11" || dialect == "14" || dialect == "17";
  }
  const auto choice =
      after(word, {"--ftz=", "-ftz=", "--prec-div=", "-prec-div=", "--prec-sqrt=", "-prec-sqrt="});
  return choice == "true" || choice == "false" || after(word, {"--maxrregcount="});
}

bool take_target(const std::string& name, Options& options) {
  for (const int capability : supported_targets()) {
    if (after(name, {"sm_", "compute_"}) == std::to_string(capability)) {
      options.capability = capability;
      options.cubin = name.starts_with("sm_");
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<int> supported_targets() {
  if (nvrtc_version() >= 13000) return {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
  return {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121};
}

Options parse_options(std::span<const char* const> words) {
  Options options;
  for (const std::string word : words) {
    if (const auto target = after(word, {"--gpu-architecture=", "-arch="})) {
      if (!take_target(*target, options)) options.complaint = "no such target: " + word;
    } else if (const auto macro = after(word, {"--define-macro=", "-D"})) {
      options.for_preprocessor.push_back("-D" + *macro);
    } else if (const auto folder = after(word, {"--include-path=", "-I"})) {
      options.for_preprocessor.push_back("-I" + *folder);
    } else if (const auto fmad = after(word, {"--fmad=", "-fmad="});
               fmad == "true" || fmad == "false") {
      options.fmad = fmad == "true";
    } else if (!is_ignored(word)) {
      options.complaint = "unrecognized option " + word;
    }
  }
  return options;
}

}  // namespace stand_in
