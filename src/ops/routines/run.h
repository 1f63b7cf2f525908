#pragma once

#include <cstring>

#include "ir/routine.h"
#include "ops/host_work.h"
#include "ops/routines/team.h"

namespace mxrt::ops {

/// A call of a routine.
struct RoutineWork {
  /// The text of its header, and its class there.
  std::string_view source;
  std::string type;
  int64_t items;
  ir::Values inputs;
  /// Of the results. One that nothing reads serves as scratch.
  DType dtype;
  std::vector<Shape> shapes;
  std::vector<std::pair<std::string, std::string>> complaints{};
};

/// No gradient flows back, short of `with_gradient`.
template <class Routine>
ir::Values run_routine(const Routine& routine, const RoutineWork& work) {
  static_assert(std::is_trivially_copyable_v<Routine>);
  const auto bytes = std::as_bytes(std::span(&routine, 1));
  const auto on_host = [routine, items = work.items, complaints = work.complaints](
                           const ir::HostArrays& in, const ir::HostArrays& out) {
    std::vector<void*> arrays;
    for (const auto* list : {&in, &out}) {
      for (const ir::HostArray& array : *list) arrays.push_back(array.data);
    }
    constexpr int64_t kMostRuns = 256;
    const int64_t each = std::max<int64_t>(items / kMostRuns, 1);
    in_parallel(ceil_div(items, each), [&](int64_t run) {
      for (int64_t item = run * each; item < std::min(items, (run + 1) * each); ++item)
        routine(routines::Team{complaints}, item, arrays.data());
    });
  };
  return ir::on_host_or_device(
      work.inputs, work.dtype, work.shapes, on_host,
      std::make_shared<ir::Routine>(ir::Routine{
          work.source, work.type, {bytes.begin(), bytes.end()}, work.items, work.complaints}));
}

/// For a template over float or double, which the first input decides. `settings` is its base.
template <template <class> class Routine>
ir::Values run_for_real(const auto& settings, RoutineWork work) {
  const bool is_double = work.inputs[0].dtype() == DType::kFloat64;
  work.type += is_double ? "<double>" : "<float>";
  return is_double ? run_routine(Routine<double>{settings}, work)
                   : run_routine(Routine<float>{settings}, work);
}

}  // namespace mxrt::ops
