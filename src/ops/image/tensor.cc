// Operators that prepare images for a network.

#include "ops/image/shared.h"

namespace mxrt::ops {
namespace {

struct ToTensor final : Operator {
  void declare(Declaration& d) override {
    d.input("data");
    d.output("output", DType::kFloat32);
  }
  Values lower(Call& in) const override {
    expect_image(in[0]);
    const Ints order = in[0].rank() == 3 ? Ints{2, 0, 1} : Ints{0, 3, 1, 2};
    return {cast(transpose(in[0], order), DType::kFloat32) / 255};
  }
};

struct Normalize final : ShapePreserving {
  std::vector<double> mean{0};
  std::vector<double> deviation{1};

  void declare(Declaration& d) override {
    d.attribute("mean", &mean, "The mean of each channel, or one for all.");
    d.attribute("std", &deviation, "The standard deviation of each channel, or one for all.");
    d.input("data");
  }
  static Value per_channel(std::string_view name, const std::vector<double>& numbers, Value x) {
    require(numbers.size() == 1 || std::ssize(numbers) == x.size(-3), name, " has ", numbers.size(),
            " entries, but data ", x.shape(), " has ", x.size(-3), " channels");
    return along_axis(vector_of(x.graph(), numbers, x.dtype()), 0, 3);
  }
  Values lower(Call& in) const override {
    expect_image(in[0]);
    const Value x = as_real(in[0]);
    const Value y = (x - per_channel("mean", mean, x)) / per_channel("std", deviation, x);
    return {cast(y, in[0].dtype())};
  }
};

const Family kFamily([] {
  define<ToTensor>("_image_to_tensor",
                   "Moves the channels before height and width, and scales 0..255 to 0..1.");
  define<Normalize>("_image_normalize", "Standardizes each channel of a channels-first image.");
});

}  // namespace
}  // namespace mxrt::ops
