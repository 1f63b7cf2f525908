// Changes of colour, for images with their channels last. Each image of a batch gets its own draw.

#include <numbers>

#include "base/color_axes.h"
#include "ops/image/shared.h"

namespace mxrt::ops {
namespace {

Value channel(Value x, int64_t index) { return slice_axis(x, -1, index, index + 1); }

Value scale_brightness(Value x, Value factor) { return x * factor; }

Value scale_contrast(Value x, Value factor) {
  const Value grey =
      x.size(-1) == 1 ? x : channel(x, 0) * 0.299 + channel(x, 1) * 0.587 + channel(x, 2) * 0.114;
  return x * factor + mean(grey, {-3, -2}) * (1 - factor);
}

Value scale_saturation(Value x, Value factor) {
  // 1.9.1's grey lacks the terms of red and green, and models were trained with that.
  return x.size(-1) == 1 ? x : x * factor + channel(x, 2) * 0.114 * (1 - factor);
}

Value turn_hue(Value x, Value turns) {
  if (x.size(-1) == 1) return x;
  const Value red = channel(x, 0);
  const Value green = channel(x, 1);
  const Value blue = channel(x, 2);
  const Value most = maximum(red, maximum(green, blue));
  const Value range = most - minimum(red, minimum(green, blue));
  const Value sixths =
      select(equal(most, red), green - blue,
             select(equal(most, green), blue - red + range * 2, red - green + range * 4)) /
      select(equal(range, 0.0), 1.0, range);
  const Value phase = sixths + turns * 6 + vector_of(x.graph(), std::array{5, 3, 1}, x.dtype());
  const Value wrapped = phase - floor(phase / 6) * 6;
  return most - range * clamp(minimum(wrapped, 4 - wrapped), 0.0, 1.0);
}

Value shift_lighting(Value x, const std::array<Value, 3>& amounts) {
  if (x.size(-1) == 1) return x;
  const auto along = [&](int axis) {
    return amounts.at(axis) * vector_of(x.graph(), kColorAxes.at(axis), x.dtype());
  };
  return x + (along(0) + along(1) + along(2));
}

/// Computes in real numbers, and gives the dtype of the input.
struct ColorOperator : ShapePreserving {
  virtual Value change(Value x, Call& in) const = 0;

  Values lower(Call& in) const final {
    expect_image(in[0]);
    require(in[0].size(-1) == 1 || in[0].size(-1) == 3, "data has shape ", in[0].shape(),
            ", but its last axis must hold 1 or 3 channels");
    return {to_pixels(change(real_pixels(in[0]), in), in[0].dtype())};
  }
};

using Change = Value (*)(Value x, Value amount);

struct RandomChange final : ColorOperator {
  explicit RandomChange(Change apply) : apply(apply) {}

  Change apply;
  Scalar least;
  Scalar most;

  void declare(Declaration& d) override {
    d.attribute("min_factor", &least, "The least factor.", kRequired);
    d.attribute("max_factor", &most, "The greatest factor.", kRequired);
    d.input("data");
  }
  void validate() const override {
    require(least.number >= 0 && most.number >= 0,
            "min_factor and max_factor cannot be negative, but are ", least.number, " and ",
            most.number);
  }
  Value change(Value x, Call& in) const override {
    const Value low = in.scalar(least, x.dtype());
    return apply(x, low + (in.scalar(most, x.dtype()) - low) * draw_per_image(x, x.dtype()));
  }
};

struct RandomColorJitter final : ColorOperator {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  double hue = 0;

  void declare(Declaration& d) override {
    d.attribute("brightness", &brightness, "How far its factor may be from 1.", kRequired);
    d.attribute("contrast", &contrast, "How far its factor may be from 1.", kRequired);
    d.attribute("saturation", &saturation, "How far its factor may be from 1.", kRequired);
    d.attribute("hue", &hue, "How far it may turn either way, as a share of a circle.", kRequired);
    d.input("data");
  }
  void validate() const override {
    require(brightness >= 0 && contrast >= 0 && saturation >= 0 && hue >= 0,
            "brightness, contrast, saturation and hue cannot be negative");
  }
  Value change(Value x, Call& /*in*/) const override {
    const auto draw = [&](double limit) { return (draw_per_image(x, x.dtype()) * 2 - 1) * limit; };
    if (brightness > 0) x = scale_brightness(x, 1 + draw(brightness));
    if (contrast > 0) x = scale_contrast(x, 1 + draw(contrast));
    if (saturation > 0) x = scale_saturation(x, 1 + draw(saturation));
    return hue > 0 ? turn_hue(x, draw(hue)) : x;
  }
};

struct AdjustLighting final : ColorOperator {
  std::vector<Scalar> alpha;

  void declare(Declaration& d) override {
    d.attribute("alpha", &alpha, "How far to move along each of the three axes.", kRequired);
    d.input("data");
  }
  void validate() const override {
    require(alpha.size() == 3, "alpha must have 3 entries, not ", alpha.size());
  }
  Value change(Value x, Call& in) const override {
    const auto amount = [&](int axis) { return in.scalar(alpha[axis], x.dtype()); };
    return shift_lighting(x, {amount(0), amount(1), amount(2)});
  }
};

struct RandomLighting final : ColorOperator {
  Scalar deviation{0.05};

  void declare(Declaration& d) override {
    d.attribute("alpha_std", &deviation, "The standard deviation along each axis.");
    d.input("data");
  }
  void validate() const override {
    require(deviation.number >= 0, "alpha_std cannot be negative, but is ", deviation.number);
  }
  Value change(Value x, Call& in) const override {
    const auto normal = [&] {
      const Value radius = sqrt(log1p(-draw_per_image(x, x.dtype())) * -2);
      const Value angle = draw_per_image(x, x.dtype()) * (2 * std::numbers::pi);
      return radius * cos(angle) * in.scalar(deviation, x.dtype());
    };
    return shift_lighting(x, {normal(), normal(), normal()});
  }
};

const Family kFamily([] {
  define("_image_random_brightness", "Multiplies by a random factor.",
         RandomChange(scale_brightness));
  define("_image_random_contrast", "Scales the distance from the mean grey by a random factor.",
         RandomChange(scale_contrast));
  define("_image_random_saturation", "Scales the distance from a dark grey by a random factor.",
         RandomChange(scale_saturation));
  define("_image_random_hue", "Turns the hue by a random share of a circle.",
         RandomChange(turn_hue));
  define<RandomColorJitter>("_image_random_color_jitter",
                            "Changes brightness, contrast, saturation and hue at random.");
  define<AdjustLighting>("_image_adjust_lighting",
                         "Moves colours along the principal axes of ImageNet's.");
  define<RandomLighting>("_image_random_lighting",
                         "Adds normal noise along the principal axes of ImageNet's colours.");
});

}  // namespace
}  // namespace mxrt::ops
