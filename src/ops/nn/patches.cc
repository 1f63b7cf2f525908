// Operators that lay out or compare the patches under a sliding window.

#include "ops/nn/image.h"
#include "ops/nn/window.h"

namespace mxrt::ops {
namespace {

/// Where each element of each window lies in the flattened image, once that has its margins.
struct Patches {
  Patches(Graph& graph, const Window& window, const Shape& spatial) : padded(spatial) {
    const int64_t axes = std::ssize(spatial);
    for (int64_t i = 0; i < axes; ++i) {
      padded[i] += 2 * window.padding[i];
      const int64_t room = padded[i] - (window.size[i] - 1) * window.dilation[i] - 1;
      require(room >= 0, "kernel ", window.size, " with dilate ", window.dilation,
              " is larger than an image of size ", spatial, " with pad ", window.padding);
      const auto steps = [&](int64_t count, int64_t step, int64_t axis) {
        return along_axis(iota(graph, count), axis, 2 * axes) * static_cast<double>(step);
      };
      const Value place = steps(window.size[i], window.dilation[i], i) +
                          steps(room / window.stride[i] + 1, window.stride[i], axes + i);
      index = index ? index * static_cast<double>(padded[i]) + place : place;
    }
    index =
        reshape(index, {element_count(window.size), element_count(index.shape(), axes, 2 * axes)});
  }
  Shape padded;
  /// (elements of a window, windows)
  Value index;
};

struct Patching : Operator {
  Ints kernel, stride, dilate, margin;

  void declare_window(Declaration& d) {
    d.attribute("kernel", &kernel, "The size of the window on each spatial axis.", kRequired);
    d.attribute("stride", &stride, "The step between windows; 1 by default.");
    d.attribute("dilate", &dilate, "The step between the elements of a window; 1 by default.");
    d.attribute("pad", &margin, "The zeros on both sides of each spatial axis; 0 by default.");
    d.input("data");
  }
  Window window() const {
    Window result{kernel, or_default(stride, kernel, 1), or_default(dilate, kernel, 1),
                  or_default(margin, kernel, 0)};
    check_window(result);
    return result;
  }
  Ints margins() const { return joined({0, 0}, window().padding); }
};

struct ImageToColumns final : Patching {
  void declare(Declaration& d) override { declare_window(d); }
  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    expect_axes("data", data, std::ssize(kernel) + 2);
    const Patches patches(in.graph(), window(), sizes(data, 2, in[0].rank()));
    const Value planes = reshape(pad(in[0], margins(), margins()),
                                 {data[0], data[1], element_count(patches.padded)});
    return {reshape(take(planes, patches.index, 2),
                    {data[0], data[1] * patches.index.size(0), patches.index.size(1)})};
  }
};

struct ColumnsToImage final : Patching {
  Ints output_size;

  void declare(Declaration& d) override {
    d.attribute("output_size", &output_size, "The spatial shape of the result.", kRequired);
    declare_window(d);
  }
  Values lower(Call& in) const override {
    const Shape& data = in[0].shape();
    expect_axes("data", data, 3);
    require(output_size.size() == kernel.size(), "output_size ", output_size,
            " must have as many entries as kernel ", kernel);
    const Patches patches(in.graph(), window(), output_size);
    const Shape& table = patches.index.shape();
    require(data[1] % table[0] == 0 && data[2] == table[1], "data has shape ", data,
            ", but output_size ", output_size, " with kernel ", kernel, " needs a multiple of ",
            table[0], " rows, and ", table[1], " columns");
    const Shape leading{data[0], data[1] / table[0]};
    const Value zeros =
        constant(in.graph(), 0, in[0].dtype(), joined(leading, {element_count(patches.padded)}));
    const Value total =
        put(zeros, patches.index, reshape(in[0], joined(leading, table)), 2, Combine::kAdd);
    return {slice(reshape(total, joined(leading, patches.padded)), margins(),
                  Ints(kernel.size() + 2, 1), joined(leading, output_size))};
  }
};

struct Correlation final : Operator {
  int64_t kernel_size = 1;
  int64_t max_displacement = 1;
  int64_t stride1 = 1;
  int64_t stride2 = 1;
  int64_t pad_size = 0;
  bool is_multiply = true;

  void declare(Declaration& d) override {
    d.attribute("kernel_size", &kernel_size, "The side of a patch, which is odd.");
    d.attribute("max_displacement", &max_displacement, "How far a patch of data2 is moved.");
    d.attribute("stride1", &stride1, "The step between the patches of data1.");
    d.attribute("stride2", &stride2, "The step between displacements.");
    d.attribute("pad_size", &pad_size, "The zeros added on each side.");
    d.attribute("is_multiply", &is_multiply, "Average products, rather than absolute differences.");
    d.input("data1");
    d.input("data2");
  }
  void validate() const override {
    require(kernel_size % 2 == 1, "kernel_size must be positive and odd, not ", kernel_size);
    expect_positive("stride1", stride1);
    expect_positive("stride2", stride2);
    require(max_displacement >= 0 && pad_size >= 0,
            "max_displacement and pad_size must not be negative, but are ", max_displacement,
            " and ", pad_size);
  }
  Values lower(Call& in) const override {
    expect_images("data1", in[0]);
    expect_shape("data2", in[1], in[0].shape(), "data1");
    const Ints margins{0, 0, pad_size, pad_size};
    const Value first = pad(widen(in[0]), margins, margins);
    const Value second = pad(widen(in[1]), margins, margins);
    Shape inner = first.shape();
    Ints plane;
    for (const int64_t axis : {2, 3}) {
      inner[axis] -= 2 * max_displacement;
      require(inner[axis] >= kernel_size, "data1 ", in[0].shape(), " with pad_size=", pad_size,
              " is too small for kernel_size=", kernel_size,
              " and max_displacement=", max_displacement);
      plane.push_back((inner[axis] - kernel_size) / stride1 + 1);
    }
    const auto moved = [&](Value x, int64_t down, int64_t right) {
      return slice(x, {0, 0, max_displacement + down, max_displacement + right}, Ints(4, 1), inner);
    };
    const Value a = moved(first, 0, 0);
    const int64_t reach = max_displacement / stride2 * stride2;
    Values maps;
    for (int64_t down = -reach; down <= reach; down += stride2) {
      for (int64_t right = -reach; right <= reach; right += stride2) {
        const Value b = moved(second, down, right);
        // At a tie, 1.9.1 takes the slope of the absolute difference to be 1.
        maps.push_back(mean(is_multiply ? a * b : maximum(a - b, b - a), {1}));
      }
    }
    const Window window{Ints(2, kernel_size), Ints(2, stride1), Ints(2, 1), Ints(2, 0)};
    const Value total = pool(Reducer::kSum, concat(maps, 1), window, plane);
    return {cast(total / static_cast<double>(kernel_size * kernel_size), in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs.front(), &shapes.inputs.back()});
  }
};

const Family kFamily([] {
  define<ImageToColumns>("im2col", "A column for each window, of what it sees in every channel.");
  define<ColumnsToImage>("col2im", "Adds columns back to where im2col would read them.");
  define<Correlation>("Correlation",
                      "Compares each patch of data1 with those near it in data2; a channel for "
                      "each displacement.");
});

}  // namespace
}  // namespace mxrt::ops
