#include <cstring>

#include "backend/cpu/element.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

/// Visits what the indices of a Gather or Scatter select.
class Selection {
 public:
  explicit Selection(const Step& step)
      : shape_(step.inputs[1].shape),
        strides_(step.inputs[1].strides),
        limit_(step.inputs[0].shape[1]),
        in_range_(ir::match_kind(
            step.primitive(),
            [](const ir::OneOf<ir::Gather, ir::Scatter> auto& p) { return p.in_range; },
            [](const auto&) { return false; })) {}

  int64_t outer() const { return shape_[0]; }
  int64_t picks() const { return shape_[1]; }
  int64_t size() const { return shape_[0] * shape_[1] * shape_[2]; }

  /// Runs before any write, so that a bad index leaves the output alone.
  void check(const int64_t* indices) const {
    const auto distinct = [&](int axis) {
      return strides_[axis] == 0 ? std::min<int64_t>(shape_[axis], 1) : shape_[axis];
    };
    for (int64_t i = 0; !in_range_ && i < distinct(0); ++i) {
      for (int64_t j = 0; j < distinct(1); ++j) {
        for (int64_t k = 0; k < distinct(2); ++k) {
          const int64_t index = indices[i * strides_[0] + j * strides_[1] + k * strides_[2]];
          if (index < 0 || index >= limit_) {
            fail_as(ErrorKind::kIndex, "index ", index, " is out of range for an axis of size ",
                    limit_);
          }
        }
      }
    }
  }

  /// Calls body(position in the array, position in the selection, count) for the runs of rows
  /// [begin, end), where a row is one pick of one outer index.
  template <class Body>
  void for_runs(const int64_t* indices, int64_t begin, int64_t end, const Body& body) const {
    const int64_t inner = shape_[2];
    const int64_t pick_stride = strides_[1];
    const int64_t inner_stride = strides_[2];
    for (int64_t row = begin; row < end;) {
      const int64_t i = row / picks();
      const int64_t first = i * limit_;
      const int64_t stop = std::min(end, (i + 1) * picks());
      const int64_t* index = indices + i * strides_[0] + row % picks() * pick_stride;
      if (inner == 1) {
        for (; row < stop; ++row, index += pick_stride) body(first + *index, row, 1);
      } else if (inner_stride == 0 && inner > kShortRun) {
        for (; row < stop; ++row, index += pick_stride)
          body((first + *index) * inner, row * inner, inner);
      } else {
        for (; row < stop; ++row, index += pick_stride) {
          for (int64_t k = 0; k < inner; ++k)
            body((first + index[k * inner_stride]) * inner + k, row * inner + k, 1);
        }
      }
    }
  }

 private:
  /// Up to here, elements are moved faster one by one.
  static constexpr int64_t kShortRun = 4;

  Shape shape_;
  Ints strides_;
  int64_t limit_;
  bool in_range_;
};

template <class T, class Update>
std::unique_ptr<Kernel> scatter_with(const Step& step, Update update) {
  const Selection selection(step);
  return kernel_from([=, size = step.outputs[0].size(),
                      threads = threads_for(selection.size())](const Launch& launch) {
    const auto* indices = launch.operand<const int64_t>(1);
    const auto* updates = launch.operand<const T>(2);
    auto* result = launch.operand<T>(3);
    selection.check(indices);
    if (launch.operand<T>(0) != result) std::copy_n(launch.operand<T>(0), size, result);
    // Threads divide the outer axis, so no two ever write one element.
    parallel_ranges(selection.outer(), threads, [&](int64_t begin, int64_t end, int /*part*/) {
      selection.for_runs(indices, begin * selection.picks(), end * selection.picks(),
                         [=](int64_t to, int64_t from, int64_t count) {
                           for (int64_t i = 0; i < count; ++i)
                             result[to + i] = update(result[to + i], updates[from + i]);
                         });
    });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_gather(const Step& step) {
  const Selection selection(step);
  return with_sized_type(step.outputs[0].dtype, [&]<class T>(T /*tag*/) {
    return kernel_from([selection, threads = threads_for(selection.size())](const Launch& launch) {
      const auto* indices = launch.operand<const int64_t>(1);
      const auto* source = launch.operand<const T>(0);
      auto* result = launch.operand<T>(2);
      selection.check(indices);
      parallel_ranges(selection.outer() * selection.picks(), threads,
                      [&](int64_t begin, int64_t end, int /*part*/) {
                        selection.for_runs(
                            indices, begin, end, [=](int64_t from, int64_t to, int64_t count) {
                              std::memcpy(result + to, source + from, count * sizeof(T));
                            });
                      });
    });
  });
}

std::unique_ptr<Kernel> make_scatter(const Step& step, ir::Combine combine) {
  const DType dtype = step.outputs[0].dtype;
  if (combine == ir::Combine::kReplace) {
    return with_sized_type(dtype, [&]<class T>(T /*tag*/) {
      return scatter_with<T>(step, [](T /*old*/, T update) { return update; });
    });
  }
  return with_type(dtype, [&]<class T>(T /*tag*/) {
    return scatter_with<T>(step, [](T old, T update) {
      return convert<T>(convert<Working<T>>(old) + convert<Working<T>>(update));
    });
  });
}

}  // namespace mxrt::cpu
