#include "base/key.h"
#include "base/shared_objects.h"
#include "compiler/passes.h"

namespace mxrt::compiler {
namespace {

struct Made {
  const Backend* backend;
  int64_t configuration;
  Step step;
  std::unique_ptr<Kernel> kernel;
};

size_t hash_of(const Step& step) {
  size_t hash = 0;
  const auto mix_primitive = [&](const ir::Primitive& primitive) {
    mix_hash(hash, ir::hash_of(primitive));
  };
  if (const auto* loop = std::get_if<Loop>(&step.work)) {
    for (const Loop::Instruction& instruction : loop->program) mix_primitive(instruction.primitive);
  } else if (std::holds_alternative<ir::Primitive>(step.work)) {
    mix_primitive(step.primitive());
  }
  for (const auto* views : {&step.inputs, &step.outputs}) {
    for (const View& view : *views) {
      for (int64_t axis = 0; axis < view.rank(); ++axis) {
        mix_hash(hash, view.shape[axis]);
        mix_hash(hash, view.strides[axis]);
      }
    }
  }
  return hash;
}

bool take_one_kernel(const Step& a, const Step& b) {
  const auto alike = [](const View& x, const View& y) {
    return x.shape == y.shape && x.strides == y.strides && x.dtype == y.dtype;
  };
  return std::ranges::equal(a.inputs, b.inputs, alike) &&
         std::ranges::equal(a.outputs, b.outputs, alike) && a.updated_input == b.updated_input &&
         a.packed_weight == b.packed_weight && a.unread_outputs == b.unread_outputs &&
         a.work == b.work;
}

}  // namespace

Kernels make_kernels(const Schedule& schedule, const Backend& backend) {
  static auto& known = *new SharedObjects<const Made>;
  const int64_t configuration = backend.configuration();
  Kernels kernels;
  for (const Step& step : schedule.steps) {
    const auto made = known.find_or_make(
        hash_of(step),
        [&](const Made& old) {
          return old.backend == &backend && old.configuration == configuration &&
                 !(step.recurs && old.kernel->is_provisional) && take_one_kernel(old.step, step);
        },
        [&] {
          return std::make_shared<Made>(
              Made{&backend, configuration, step, backend.make_kernel(step)});
        });
    kernels.emplace_back(made, made->kernel.get());
  }
  return kernels;
}

}  // namespace mxrt::compiler
