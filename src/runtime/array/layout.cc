#include "runtime/array/layout.h"

#include <array>

#include "base/fork.h"
#include "ops/registry.h"
#include "runtime/call/specialization.h"

namespace mxrt {
namespace {

std::shared_ptr<const Specialization> plan_transpose(const NDArray& array, const Ints& axes,
                                                     std::span<const int> replaces) {
  const ops::Instance transpose(ops::find_operator("transpose"), {{"axes", to_text(axes)}}, 1,
                                ops::Scalars::kArguments);
  return specialize(transpose, std::array{&array}, request_on(array.backend(), {}, replaces),
                    PlanCache::eager());
}

void run_now(const Specialization& transpose, const NDArray& from, const NDArray& to) {
  transpose.forward.plan.value().run(std::array{compiler::Tensor{from.data(), from.version()}},
                                     std::array{to.data()}, {});
}

}  // namespace

void mark_channels_last(const NDArray& array) {
  Storage& storage = array.storage();
  storage.image_shape = array.shape();
  storage.lies_channels_last = true;
  storage.is_channels_last = true;
}

void make_row_major(const NDArray& array) {
  Storage& storage = array.storage();
  const Ints order = compiler::channels_last(std::ssize(storage.image_shape));
  Shape as_it_lies;
  Ints back(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    as_it_lies.push_back(storage.image_shape[order[axis]]);
    back[order[axis]] = axis;
  }
  const NDArray whole = array.whole().view(0, as_it_lies);
  const auto work = [whole, transpose = plan_transpose(whole, back, std::array{0})] {
    run_now(*transpose, whole, whole);
    whole.storage().lies_channels_last = false;
  };
  // No other thread may find the flag cleared before the task is in line.
  static std::mutex& mutex = new_fork_safe_mutex();
  const std::lock_guard lock(mutex);
  if (!storage.is_channels_last) return;
  const std::array all{whole.region_as_it_lies()};
  engine::Engine& engine = engine::Engine::get();
  if (!engine.try_run({all, all}, work)) engine.push({all, all}, work);
  storage.is_channels_last = false;
}

NDArray copy_as_channels_last(const NDArray& array) {
  NDArray copy(array.type(), array.context());
  run_now(*plan_transpose(array, compiler::channels_last(std::ssize(array.shape())), {}), array,
          copy);
  return copy;
}

}  // namespace mxrt
