#include "runtime/array/transfer.h"

#include <array>

namespace mxrt {

void transfer(const NDArray& target, const NDArray& source) {
  const auto copy = [target = target.detached(), source = source.detached()] {
    compiler::Backend& to = target.backend();
    compiler::Backend& from = source.backend();
    if (from.is_host()) {
      to.upload(target.data(), source.data(), source.bytes());
    } else if (to.is_host()) {
      from.download(target.data(), source.data(), source.bytes());
    } else {
      to.fetch(target.data(), from, source.data(), source.bytes());
    }
  };
  const std::array reads{source.region()};
  const std::array writes{target.region_to_write()};
  engine::Engine& engine = engine::Engine::get();
  // A copy to the host waits for the GPU, which the caller should not have to.
  if (target.backend().is_host() || !engine.try_run({reads, writes}, copy))
    engine.push({reads, writes}, copy);
}

}  // namespace mxrt
