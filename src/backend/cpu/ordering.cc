// Kernels that walk along one axis in order.

#include "backend/cpu/element.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

/// The elements along the middle axis of an array of rank 3, at one place on the other two.
template <class T>
struct Line {
  const T* first;
  int64_t stride;

  Working<T> operator[](int64_t i) const { return convert<Working<T>>(first[i * stride]); }
};

template <class T>
Line<T> line_of(const Launch& launch, const Shape& shape, int64_t line) {
  return {launch.operand<const T>(0) + line / shape[2] * shape[1] * shape[2] + line % shape[2],
          shape[2]};
}

}  // namespace

std::unique_ptr<Kernel> make_arg_reduce(const Step& step, ir::Reducer reducer) {
  const View& input = step.inputs[0];
  return with_type(input.dtype, [&]<class T>(T /*tag*/) {
    return kernel_from([shape = input.shape, threads = threads_for(input.size()),
                        reducer](const Launch& launch) {
      parallel_ranges(shape[0] * shape[2], threads, [&](int64_t begin, int64_t end, int /*part*/) {
        for (int64_t index = begin; index < end; ++index) {
          const Line<T> line = line_of<T>(launch, shape, index);
          int64_t position = 0;
          auto best = line[0];
          for (int64_t i = 1; i < shape[1] && best == best; ++i) {
            if (reducer == ir::Reducer::kMax ? line[i] <= best : line[i] >= best) continue;
            best = line[i];
            position = i;
          }
          launch.operand<int64_t>(1)[index] = position;
        }
      });
    });
  });
}

std::unique_ptr<Kernel> make_scan(const Step& step) {
  const View& input = step.inputs[0];
  return with_working_type(input.dtype, [&]<class T>(T /*tag*/) {
    return kernel_from([shape = input.shape,
                        threads = threads_for(input.size())](const Launch& launch) {
      parallel_ranges(shape[0] * shape[2], threads, [&](int64_t begin, int64_t end, int /*part*/) {
        for (int64_t index = begin; index < end; ++index) {
          const Line<T> line = line_of<T>(launch, shape, index);
          T* result = launch.operand<T>(1) + (line.first - launch.operand<const T>(0));
          std::conditional_t<std::is_integral_v<T>, T, double> total = 0;
          for (int64_t i = 0; i < shape[1]; ++i)
            result[i * line.stride] = static_cast<T>(total += line[i]);
        }
      });
    });
  });
}

}  // namespace mxrt::cpu
