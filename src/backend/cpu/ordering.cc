// Kernels that walk along one axis in order.

#include <numeric>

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

template <class T>
class ArgSortKernel final : public Kernel {
 public:
  ArgSortKernel(const View& input, bool descending)
      : shape_(input.shape), descending_(descending), threads_(threads_for(input.size() * 8)) {}

  int64_t scratch_bytes() const override {
    return std::min<int64_t>(threads_, shape_[0] * shape_[2]) * shape_[1] * size_of(DType::kInt64);
  }

  void run(const Launch& launch) const override {
    const int64_t length = shape_[1];
    parallel_ranges(shape_[0] * shape_[2], threads_, [&](int64_t begin, int64_t end, int part) {
      int64_t* order = reinterpret_cast<int64_t*>(launch.scratch) + part * length;
      for (int64_t index = begin; index < end; ++index) {
        const Line<T> line = line_of<T>(launch, shape_, index);
        std::iota(order, order + length, 0);
        std::stable_sort(order, order + length, [&](int64_t i, int64_t j) {
          const auto a = line[descending_ ? j : i];
          const auto b = line[descending_ ? i : j];
          return a < b || (a == a && b != b);
        });
        int64_t* result = launch.operand<int64_t>(1) + (line.first - launch.operand<const T>(0));
        for (int64_t i = 0; i < length; ++i) result[i * line.stride] = order[i];
      }
    });
  }

 private:
  Shape shape_;
  bool descending_;
  int threads_;
};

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

std::unique_ptr<Kernel> make_arg_sort(const Step& step, bool descending) {
  return with_type(step.inputs[0].dtype, [&]<class T>(T /*tag*/) -> std::unique_ptr<Kernel> {
    return std::make_unique<ArgSortKernel<T>>(step.inputs[0], descending);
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
