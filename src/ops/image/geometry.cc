// Flips, crops and borders, for images with their channels last.

#include "ops/image/shared.h"

namespace mxrt::ops {
namespace {

constexpr int64_t kRows = -3;
constexpr int64_t kColumns = -2;

struct Flip final : ShapePreserving {
  Flip(int64_t axis, bool at_random) : axis(axis), at_random(at_random) {}

  int64_t axis;
  bool at_random;

  void declare(Declaration& d) override { d.input("data"); }
  Values lower(Call& in) const override {
    const Value x = in[0];
    expect_image(x);
    Ints start(x.rank(), 0);
    Ints step(x.rank(), 1);
    start[x.rank() + axis] = x.size(axis) - 1;
    step[x.rank() + axis] = -1;
    const Value flipped = slice(x, start, step, x.shape());
    if (!at_random) return {flipped};
    return {select(cast(less(draw_per_image(x, DType::kFloat32), 0.5), x.dtype()), flipped, x)};
  }
};

struct Crop final : Operator {
  int64_t x = 0;
  int64_t y = 0;
  int64_t width = 0;
  int64_t height = 0;

  void declare(Declaration& d) override {
    d.attribute("x", &x, "The first column.", kRequired);
    d.attribute("y", &y, "The first row.", kRequired);
    d.attribute("width", &width, "The number of columns.", kRequired);
    d.attribute("height", &height, "The number of rows.", kRequired);
    d.input("data");
  }
  Values lower(Call& in) const override {
    expect_image(in[0]);
    require(x >= 0 && width > 0 && width <= in[0].size(kColumns) - x, "x = ", x,
            " and width = ", width, " are not columns of data ", in[0].shape());
    require(y >= 0 && height > 0 && height <= in[0].size(kRows) - y, "y = ", y,
            " and height = ", height, " are not rows of data ", in[0].shape());
    return {slice_axis(slice_axis(in[0], kRows, y, y + height), kColumns, x, x + width)};
  }
};

struct MakeBorder final : Operator {
  enum Type : uint8_t { kConstant, kRepeat, kReflect, kWrap, kReflectInside };

  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;
  int64_t type = kConstant;
  double value = 0;
  std::vector<double> values;

  void declare(Declaration& d) override {
    d.attribute("top", &top, "The rows to add above.", kRequired);
    d.attribute("bot", &bottom, "The rows to add below.", kRequired);
    d.attribute("left", &left, "The columns to add on the left.", kRequired);
    d.attribute("right", &right, "The columns to add on the right.", kRequired);
    d.attribute("type", &type, "0 a colour; else around abc: 1 aa|cc, 2 ba|cb, 3 bc|ab, 4 cb|ba.");
    d.attribute("value", &value, "The colour, for all channels.");
    d.attribute("values", &values, "Or for each channel; those left out get 0.");
    d.input("src");
  }
  void validate() const override {
    require(top >= 0 && bottom >= 0 && left >= 0 && right >= 0,
            "top, bot, left and right cannot be negative");
    require(type >= kConstant && type <= kReflectInside, "type must be from 0 to 4, not ", type);
  }
  Value extend(Value x, int64_t axis, int64_t before, int64_t after) const {
    const int64_t size = x.size(axis);
    const Value place = iota(x.graph(), before + size + after) - before;
    if (type == kRepeat || size == 1) return take(x, clamp(place, 0.0, size - 1), axis);
    if (type == kWrap) return take(x, mod(place, size), axis);
    const int64_t period = type == kReflect ? 2 * size : 2 * size - 2;
    const Value phase = mod(place, period);
    return take(x, minimum(phase, (type == kReflect ? period - 1 : period) - phase), axis);
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    require(x.rank() == 3, "src has shape ", x.shape(), ", but needs (height, width, channels)");
    if (type != kConstant) return {extend(extend(x, 0, top, bottom), 1, left, right)};
    std::vector<double> color = values;
    color.resize(x.size(2), values.empty() ? value : 0);
    Value fill = vector_of(x.graph(), color, DType::kFloat64);
    if (!is_float(x.dtype())) fill = round(fill);
    const Shape shape{top + x.size(0) + bottom, left + x.size(1) + right, x.size(2)};
    return {
        overwrite(broadcast_to(to_pixels(fill, x.dtype()), shape), x, {top, left, 0}, {1, 1, 1})};
  }
};

const Family kFamily([] {
  define("_image_flip_left_right", "Reverses the columns.", Flip(kColumns, false));
  define("_image_flip_top_bottom", "Reverses the rows.", Flip(kRows, false));
  define("_image_random_flip_left_right", "Reverses the columns half of the time.",
         Flip(kColumns, true));
  define("_image_random_flip_top_bottom", "Reverses the rows half of the time.", Flip(kRows, true));
  define<Crop>("_image_crop", "Takes a rectangle from an image, or from each of a batch.");
  define<MakeBorder>("_cvcopyMakeBorder", "Adds a border to an image.");
});

}  // namespace
}  // namespace mxrt::ops
