// The indexing of an imported model. A negative index counts from the end, and one that is out of
// range is an error.

#include <cmath>

#include "ops/detection/box.h"
#include "ops/host_work.h"

namespace mxrt::ops {
namespace {

Value from_start(Value indices, double size) {
  const Value places = cast(indices, DType::kInt64);
  return places + less(places, 0) * size;
}

struct Take final : Operator {
  int64_t axis = 0;
  bool elements = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis that the indices are on.");
    d.attribute("elements", &elements, "Each index picks one element, not a slice.");
    d.input("data");
    d.input("indices", kAnyDType);
  }
  Values lower(Call& in) const override {
    const Value places = from_start(in[1], length_of(in[0], axis));
    return {elements ? take_along(in[0], places, axis) : take(in[0], places, axis)};
  }
};

struct Put final : Operator {
  int64_t axis = 0;
  bool adds = false;

  void declare(Declaration& d) override {
    d.attribute("axis", &axis, "The axis that the indices are on.");
    d.attribute("adds", &adds, "Add the updates. Otherwise the last for each place wins.");
    d.input("data");
    d.input("indices", kAnyDType);
    d.input("updates");
  }
  Values lower(Call& in) const override {
    const Value places = from_start(in[1], length_of(in[0], axis));
    return {put_along(in[0], places, in[2], axis, adds ? Combine::kAdd : Combine::kReplace)};
  }
};

struct Suppression final : Operator {
  void declare(Declaration& d) override {
    d.input("boxes");
    d.input("scores");
    d.input("limits");
    d.output("output", DType::kInt64);
  }
  /// `limits` holds the most boxes to keep, the largest overlap, and the score to exceed.
  template <class T>
  static void choose(const T* boxes, const T* scores, const T* limits, std::span<int64_t> chosen) {
    Ints order = axis_range(0, std::ssize(chosen));
    erase_if(order, [&](int64_t i) { return !(scores[i] > limits[2]); });
    sort_falling(order, [&](int64_t i) { return scores[i]; });
    const auto most = std::fmin(std::fmax(limits[0], T{0}), static_cast<T>(order.size()));
    const Ints kept = survivors(order, static_cast<int64_t>(most), [&](int64_t a, int64_t b) {
      return Box(boxes + 4 * a).overlap(Box(boxes + 4 * b)) > limits[1];
    });
    std::fill(std::ranges::copy(kept, chosen.begin()).out, chosen.end(), -1);
  }
  Values lower(Call& in) const override {
    const Shape& shape = in[1].shape();
    expect_axes("scores", shape, 3);
    expect_float("scores", in[1].dtype());
    expect_shape("boxes", in[0], {shape[0], shape[2], 4}, "scores ", shape);
    expect_shape("limits", in[2], {3}, "a count, an overlap and a score");
    const auto choose_all = [shape]<class T>(T, const HostArrays& in, const HostArrays& out) {
      in_parallel(shape[0] * shape[1], [&](int64_t i) {
        choose(in[0].as<T>().data() + i / shape[1] * shape[2] * 4,
               in[1].as<T>().data() + i * shape[2], in[2].as<T>().data(),
               out[0].as<int64_t>().subspan(i * shape[2], shape[2]));
      });
    };
    return on_host({widen(in[0]), widen(in[1]), widen(in[2])}, DType::kInt64, {shape},
                   for_either_real(choose_all));
  }
};

const Family kFamily([] {
  define<Take>("_onnx_gather", "The slices or the elements at some indices.");
  define<Put>("_onnx_scatter", "data with single elements updated.");
  define<Suppression>("_onnx_nms",
                      "For each image and class, the best boxes that do not overlap, then -1.");
});

}  // namespace
}  // namespace mxrt::ops
