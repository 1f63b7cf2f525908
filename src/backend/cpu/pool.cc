// Pooling over channels-last images, with the channels in vector lanes.

#include <array>
#include <limits>

#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

/// One spatial axis. Images with fewer than three get leading axes of size 1.
struct Axis {
  int64_t input = 1, output = 1, window = 1, stride = 1, padding = 0;

  int64_t begin(int64_t position) const {
    return std::clamp<int64_t>(position * stride - padding, 0, input);
  }
  int64_t end(int64_t position) const {
    return std::clamp<int64_t>(position * stride - padding + window, 0, input);
  }
};

struct Geometry {
  Geometry(const ir::Window& window, const Shape& input, const Shape& output)
      : batch(input[0]), channels(input[1]) {
    for (size_t i = 0; i < window.size.size(); ++i) {
      axes[3 - window.size.size() + i] = {input[i + 2], output[i + 2], window.size[i],
                                          window.stride[i], window.padding[i]};
    }
  }

  int64_t lines_per_image() const { return axes[0].output * axes[1].output; }
  int64_t image_size() const { return axes[0].input * axes[1].input * axes[2].input * channels; }

  int64_t batch;
  int64_t channels;
  std::array<Axis, 3> axes;
};

/// The part of one window that lies inside the image.
struct Patch {
  int64_t first;
  std::array<int64_t, 3> counts;
  std::array<int64_t, 3> strides;

  template <class Body>
  void for_each(const Body& body) const {
    if (counts[0] == 1 && counts[1] == 2 && counts[2] == 2) {  // the usual window, without loops
      body(first);
      body(first + strides[2]);
      body(first + strides[1]);
      body(first + strides[1] + strides[2]);
      return;
    }
    for (int64_t d = 0; d < counts[0]; ++d) {
      for (int64_t h = 0; h < counts[1]; ++h) {
        for (int64_t w = 0; w < counts[2]; ++w)
          body(first + d * strides[0] + h * strides[1] + w * strides[2]);
      }
    }
  }
};

/// Calls body.operator()<lanes>(patch, offset in the output) for each window of the output lines
/// [begin, end) and each group of channels.
template <int kWide, class Body>
void for_each_window(const Geometry& geometry, int64_t begin, int64_t end, const Body& body) {
  const auto& [depth, height, width] = geometry.axes;
  const int64_t channels = geometry.channels;
  Patch patch{0, {}, {height.input * width.input * channels, width.input * channels, channels}};
  int64_t output = begin * width.output * channels;
  for (int64_t line = begin; line < end; ++line) {
    const int64_t d = line / height.output % depth.output;
    const int64_t h = line % height.output;
    const int64_t origin = line / geometry.lines_per_image() * geometry.image_size() +
                           depth.begin(d) * patch.strides[0] + height.begin(h) * patch.strides[1];
    for (int64_t w = 0; w < width.output; ++w) {
      patch.first = origin + width.begin(w) * channels;
      patch.counts = {depth.end(d) - depth.begin(d), height.end(h) - height.begin(h),
                      width.end(w) - width.begin(w)};
      int64_t left = channels;
      const auto sweep = [&]<int kLanes>() {
        for (; left >= kLanes; left -= kLanes, patch.first += kLanes, output += kLanes) {
          body.template operator()<kLanes>(patch, output);
        }
      };
      sweep.template operator()<kWide>();
      sweep.template operator()<kWide / 2>();
      sweep.template operator()<1>();
    }
  }
}

template <class T, bool kMax, int kWide>
void pool_lines(const Geometry* geometry, const Launch* launch, int64_t begin, int64_t end) {
  const T* x = launch->operand<const T>(0);
  T* y = launch->operand<T>(1);
  for_each_window<kWide>(
      *geometry, begin, end, [&]<int kLanes>(const Patch& patch, int64_t output) {
        using Vector = typename VectorOf<T, kLanes>::Type;
        using Limits = std::numeric_limits<T>;
        constexpr T kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
        Vector total = Vector{} + (kMax ? kLeast : T{0});
        patch.for_each([&](int64_t input) {
          const Vector next = *reinterpret_cast<const Vector*>(x + input);
          if constexpr (kMax) {
            total = next > total ? next : total;
            total = next != next ? next : total;
          } else {
            total += next;
          }
        });
        *reinterpret_cast<Vector*>(y + output) = total;
      });
}

template <class T, bool kMax, int kWide>
void spread_gradient(const Geometry* geometry, const Launch* launch, int64_t begin, int64_t end) {
  const T* gradient = launch->operand<const T>(0);
  const T* x = kMax ? launch->operand<const T>(1) : nullptr;
  const T* y = kMax ? launch->operand<const T>(2) : nullptr;
  T* result = launch->operand<T>(kMax ? 3 : 1);
  const int64_t lines = geometry->lines_per_image();
  for (int64_t image = begin; image < end; ++image) {
    std::fill_n(result + image * geometry->image_size(), geometry->image_size(), T{0});
    for_each_window<kWide>(*geometry, image * lines, (image + 1) * lines,
                           [&]<int kLanes>(const Patch& patch, int64_t output) {
                             using Vector = typename VectorOf<T, kLanes>::Type;
                             Vector unclaimed = *reinterpret_cast<const Vector*>(gradient + output);
                             patch.for_each([&](int64_t input) {
                               if constexpr (kMax) {
                                 const auto wins = *reinterpret_cast<const Vector*>(x + input) ==
                                                   *reinterpret_cast<const Vector*>(y + output);
                                 *reinterpret_cast<Vector*>(result + input) +=
                                     wins ? unclaimed : Vector{};
                                 unclaimed = wins ? Vector{} : unclaimed;
                               } else {
                                 *reinterpret_cast<Vector*>(result + input) += unclaimed;
                               }
                             });
                           });
  }
}

template <class T, bool kMax>
std::unique_ptr<Kernel> make_typed(const Step& step, const ir::Window& window, bool backward) {
  const View& large = backward ? step.outputs[0] : step.inputs[0];
  const View& small = backward ? step.inputs[0] : step.outputs[0];
  const Geometry geometry(window, large.shape, small.shape);
  auto body = vectorized<pool_lines<T, kMax, 32 / sizeof(T)>>();
  if constexpr (std::is_floating_point_v<T>) {
    if (backward) body = vectorized<spread_gradient<T, kMax, 32 / sizeof(T)>>();
  }
  if constexpr (std::is_same_v<T, float>) {
    if (current_isa() == Isa::kAvx512 && geometry.channels % 8 == 0) {
      body = backward ? vectorized<spread_gradient<T, kMax, 16>, Isa::kAvx512>()
                      : vectorized<pool_lines<T, kMax, 16>, Isa::kAvx512>();
    }
  }
  // Windows overlap, so going backward a thread takes whole images.
  const int64_t count = geometry.batch * (backward ? 1 : geometry.lines_per_image());
  return kernel_from([=, threads = threads_for(large.size())](const Launch& launch) {
    parallel_ranges(count, threads, [&](int64_t begin, int64_t end, int /*part*/) {
      body(&geometry, &launch, begin, end);
    });
  });
}

template <class Primitive>
std::unique_ptr<Kernel> make_for(const Step& step, const Primitive& pool) {
  const bool backward = std::is_same_v<Primitive, ir::PoolGradient>;
  const bool max = pool.reducer == ir::Reducer::kMax;
  if (step.outputs[0].dtype == DType::kUint8)
    return make_typed<uint8_t, true>(step, pool.window, false);
  if (step.outputs[0].dtype == DType::kInt8)
    return make_typed<int8_t, true>(step, pool.window, false);
  if (step.outputs[0].dtype == DType::kFloat64) {
    return max ? make_typed<double, true>(step, pool.window, backward)
               : make_typed<double, false>(step, pool.window, backward);
  }
  return max ? make_typed<float, true>(step, pool.window, backward)
             : make_typed<float, false>(step, pool.window, backward);
}

}  // namespace

std::unique_ptr<Kernel> make_pool(const Step& step) {
  const auto& primitive = step.primitive();
  if (const auto* pool = std::get_if<ir::Pool>(&primitive)) return make_for(step, *pool);
  return make_for(step, std::get<ir::PoolGradient>(primitive));
}

}  // namespace mxrt::cpu
