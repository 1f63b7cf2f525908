#pragma once

#include <chrono>

#include "compiler/compile.h"

namespace mxrt::compiler {

/// A line for each step, with its operands and its layers. `layers` may be null.
std::string describe(const Schedule& schedule, const Kernels& kernels, const ir::Layers* layers);

/// Reports the end of each pass, and prints what MXRT_PRINT asks for.
class Trace {
 public:
  Trace(const Options& options, const Names& names) : options_(&options), names_(&names) {}

  void after(std::string_view pass);
  /// Prints the graph unless the pass has left it alone.
  void after(std::string_view pass, const ir::Graph& graph);
  void after(std::string_view pass, const Schedule& schedule, const Kernels& kernels);

 private:
  using Clock = std::chrono::steady_clock;

  const Options* options_;
  const Names* names_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace mxrt::compiler
