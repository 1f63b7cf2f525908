// Runs a routine (ir/routine.h), a block for each of its items.

#include "ir/routine.h"

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {
namespace {

constexpr const char* kTeam =
#include "team.inc"
    ;

}  // namespace

std::unique_ptr<Kernel> make_routine(Device& device, const ir::Routine& routine) {
  CUfunction function = device.function(
      join_text(kTeam, routine.source, "LARGE_KERNEL mxrt_routine(const routines::", routine.type,
                " routine, const RoutineCall call) { routines::run(routine, call); }\n"),
      "mxrt_routine");
  RoutineCall blank{.arrays = {}, .complaints = {}, .fault = device.fault()};
  require(routine.complaints.size() <= std::size(blank.complaints) &&
              routine.arrays.size() <= std::size(blank.arrays),
          routine.type, " has too many arrays or complaints");
  for (size_t i = 0; i < routine.complaints.size(); ++i)
    blank.complaints[i] = device.keep(routine.complaints[i]);
  return kernel_from([=, &device, settings = routine.settings, arrays = routine.arrays,
                      items = routine.items](const Launch& launch) {
    RoutineCall call = blank;
    for (size_t i = 0; i < arrays.size(); ++i)
      call.arrays[i] = launch.operands[arrays[i].operand] + arrays[i].offset;
    // The driver only reads them.
    std::array<void*, 2> arguments{const_cast<std::byte*>(settings.data()), &call};
    if (items > 0) device.launch_with(function, {items}, arguments.data());
  });
}

}  // namespace mxrt::cuda
