// The operators of an imported model whose shapes follow from a program.

#include <algorithm>

#include "ops/onnx/sized.h"

namespace mxrt::ops {
namespace {

/// One that works on its first input.
struct Rearranging : Sized {
  void declare(Declaration& d) override { declare_program(d); }
  void validate() const override { require(num_args > 0, "it needs an input"); }

  /// The program's numbers, which come in groups of `count` for each axis of x.
  Ints for_each_axis(const Call& in, int64_t count, int64_t first_axis = 0) const {
    Ints all = integers(in);
    require(std::ssize(all) == count * (in[0].rank() - first_axis), "the program returns ", all,
            ", which does not suit shape ", in[0].shape());
    return all;
  }
};

struct Returned final : Sized {
  DType dtype = DType::kInt64;

  void declare(Declaration& d) override {
    d.attribute("dtype", &dtype, "The dtype of the result.");
    declare_program(d);
    d.output("output", dtype);
  }
  Values lower(Call& in) const override {
    Values parts;
    for (const double number : numbers(in))
      parts.push_back(constant(in.graph(), number, dtype, {1}));
    return {parts.empty() ? constant(in.graph(), 0, dtype, {0}) : concat(parts, 0)};
  }
  bool complete_types(PartialTypes& /*types*/) const override { return false; }
};

struct Range final : Sized {
  void declare(Declaration& d) override {
    declare_program(d);
    d.output("output", DType::kInt64);
  }
  Values lower(Call& in) const override { return {iota(in.graph(), element_count(integers(in)))}; }
  bool complete_types(PartialTypes& /*types*/) const override { return false; }
};

struct Require final : Rearranging {
  std::string message;

  void declare(Declaration& d) override {
    d.attribute("message", &message, "What is expected.", kRequired);
    declare_program(d);
  }
  Values lower(Call& in) const override {
    require(std::ranges::count(numbers(in), 0.0) == 0, "got shape ", in[0].shape(), ", but ",
            message);
    return {in[0]};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs.front(), &shapes.outputs.front()});
  }
};

struct ReshapeTo final : Rearranging {
  Values lower(Call& in) const override {
    Shape shape = integers(in);
    if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
      *rest = 1;
      const int64_t others = element_count(shape);
      require(others > 0 && in[0].size() % others == 0, "an array of shape ", in[0].shape(),
              " cannot take shape ", integers(in));
      *rest = in[0].size() / others;
    }
    return {reshape(in[0], shape)};
  }
};

struct Expand final : Rearranging {
  Values lower(Call& in) const override {
    return {broadcast_to(in[0], broadcast_shapes(in[0].shape(), integers(in)))};
  }
};

struct Region final : Rearranging {
  Values lower(Call& in) const override {
    const Ints all = for_each_axis(in, 3);
    const auto part = [&](int64_t i) {
      return sizes(all, i * in[0].rank(), (i + 1) * in[0].rank());
    };
    if (element_count(part(2)) == 0) return {constant(in.graph(), 0, in[0].dtype(), part(2))};
    return {slice(in[0], part(0), part(1), part(2))};
  }
};

struct Margins final : Rearranging {
  double fill = 0;

  void declare(Declaration& d) override {
    d.attribute("fill", &fill, "The number in the margins.");
    declare_program(d);
  }
  Values lower(Call& in) const override {
    const Ints all = for_each_axis(in, 2);
    const int64_t rank = in[0].rank();
    return {pad(in[0], sizes(all, 0, rank), sizes(all, rank, 2 * rank), fill)};
  }
};

struct Windows final : Rearranging {
  Ints kernel, stride, dilate;
  std::string pool_type = "max";

  void declare(Declaration& d) override {
    d.attribute("kernel", &kernel, "The size of a window.", kRequired);
    d.attribute("stride", &stride, "The step between windows.", kRequired);
    d.attribute("dilate", &dilate, "The step within a window.", kRequired);
    d.attribute("pool_type", &pool_type, "What to take of each.", Need::kOptional, "max|sum");
    declare_program(d);
  }
  Values lower(Call& in) const override {
    const Ints all = for_each_axis(in, 2, 2);
    const int64_t axes = in[0].rank() - 2;
    const Window window{kernel, stride, dilate, sizes(all, 0, axes)};
    const Reducer reducer = pool_type == "max" ? Reducer::kMax : Reducer::kSum;
    return {pool(reducer, in[0], window, sizes(all, axes, 2 * axes))};
  }
};

const Family kFamily([] {
  define<Returned>("_onnx_numbers", "What the program returns, as a vector.");
  define<Range>("_onnx_range", "0, 1 and so on, as many as the program returns.");
  define<Require>("_onnx_require", "The first input, or an error if the program returns a zero.");
  define<ReshapeTo>("_onnx_reshape", "Gives the first input a shape, in which -1 is what is left.");
  define<Expand>("_onnx_expand", "Broadcasts the first input against a shape.");
  define<Region>("_onnx_slice", "Cuts the first input by all starts, then steps, then sizes.");
  define<Margins>("_onnx_pad", "Adds the margins before all axes, then those after.");
  define<Windows>("_onnx_pool", "Pools by the margins before the image, then the result's sizes.");
});

}  // namespace
}  // namespace mxrt::ops
