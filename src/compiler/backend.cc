#include "compiler/backend.h"

#include <chrono>

namespace mxrt::compiler {

std::function<double()> Backend::timed(const std::function<void()>& launch) {
  const auto start = std::chrono::steady_clock::now();
  launch();
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  return [taken] { return taken.count(); };
}

}  // namespace mxrt::compiler
