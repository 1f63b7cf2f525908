// ImageRecordIter's augmentations, in the order in which they are applied.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/color_axes.h"
#include "io/image/color.h"
#include "io/iterators/image_records.h"

namespace mxrt::io {
namespace {

void check_range(std::string_view name, double least, double most) {
  require(least > 0 && least <= most, "min_", name, " must be positive and at most max_", name,
          ", but they are ", least, " and ", most);
}

struct Geometry {
  int64_t shorter_side = -1;
  int64_t method = 1;
  int64_t fill = 255;
  int64_t pad = 0;
  int64_t angle = -1;
  int64_t max_angle = 0;
  Ints angles;
  double max_shear = 0;
  double min_scale = 1;
  double max_scale = 1;
  std::optional<double> min_aspect;
  double max_aspect = 0;
  double min_side = 0;
  double max_side = 1e10;
  bool random_crop = false;
  bool random_resized_crop = false;
  double min_area = 1;
  double max_area = 1;
  int64_t min_crop = -1;
  int64_t max_crop = -1;

  void declare(Declaration& d) {
    d.attribute("resize", &shorter_side, "First resizes the shorter side to this.");
    d.attribute("inter_method", &method,
                "0 nearest, 1 linear, 2 cubic, 3 area, 4 Lanczos, 9 by size, 10 at random.");
    d.attribute("rotate", &angle, "If positive, the degrees by which every image turns.");
    d.attribute("max_rotate_angle", &max_angle, "Otherwise turns by up to this, either way.");
    d.attribute("rotate_list", &angles, "Or by one of these.");
    d.attribute("max_shear_ratio", &max_shear, "Shears along x by up to this, either way.");
    d.attribute("min_random_scale", &min_scale, "The least of a random zoom.");
    d.attribute("max_random_scale", &max_scale, "The most of a random zoom.");
    d.attribute("min_aspect_ratio", &min_aspect, "The least of a random aspect ratio.");
    d.attribute("max_aspect_ratio", &max_aspect,
                "The most, or without min_aspect_ratio how far it may be from 1.");
    d.attribute("min_img_size", &min_side, "The least width and height after the zoom.");
    d.attribute("max_img_size", &max_side, "The most width and height after the zoom.");
    d.attribute("pad", &pad, "Then adds a border of this width.");
    d.attribute("fill_value", &fill, "The colour of the border, and of corners left empty.");
    d.attribute("rand_crop", &random_crop, "Crops at a random place, not in the middle.");
    d.attribute("min_crop_size", &min_crop, "The least side of a square crop, which is resized.");
    d.attribute("max_crop_size", &max_crop, "The most side of that crop.");
    d.attribute("random_resized_crop", &random_resized_crop,
                "Crops a random area with a random aspect ratio, and resizes it.");
    d.attribute("min_random_area", &min_area, "The least share of the image in that crop.");
    d.attribute("max_random_area", &max_area, "The most share of the image in that crop.");
  }

  bool has_crop_size() const { return min_crop != -1 || max_crop != -1; }
  double least_aspect() const { return min_aspect.value_or(1 - max_aspect); }
  double most_aspect() const { return min_aspect ? max_aspect : 1 + max_aspect; }

  void validate(std::vector<std::string>& warnings) const {
    check_inter_method(method);
    require(shorter_side == -1 || shorter_side > 0, "resize must be positive, not ", shorter_side);
    require(fill >= 0 && fill <= 255, "fill_value must be from 0 to 255, not ", fill);
    require(pad >= 0 && pad < (1 << 15), "pad must be from 0 to 32767, not ", pad);
    require(max_angle >= 0, "max_rotate_angle cannot be negative, but is ", max_angle);
    check_range("random_scale", min_scale, max_scale);
    check_range("random_area", min_area, max_area);
    require(least_aspect() >= 0 && least_aspect() <= most_aspect(),
            "min_aspect_ratio and max_aspect_ratio give the empty or negative range from ",
            least_aspect(), " to ", most_aspect());
    if (has_crop_size()) check_range("crop_size", min_crop, max_crop);
    if (random_resized_crop && (has_crop_size() || min_scale != 1 || max_scale != 1))
      warnings.emplace_back("with random_resized_crop, crop sizes and scales have no effect.");
    if (!random_resized_crop && (min_area != 1 || max_area != 1))
      warnings.emplace_back("without random_resized_crop, the random area has no effect.");
  }

  Picture warp(Picture picture, Dice& dice) const {
    const double scale = random_resized_crop ? 1 : dice.between(min_scale, max_scale);
    const double aspect = random_resized_crop ? 1 : dice.between(least_aspect(), most_aspect());
    const double shear = dice.around_zero(max_shear);
    const int64_t degrees = !angles.empty() ? angles[dice.whole(0, std::ssize(angles) - 1)]
                            : angle > 0     ? angle
                                            : dice.whole(-max_angle, max_angle);
    const auto [width, height] = picture.size;
    const double new_width = std::max(min_side, std::min({max_side, scale * width, 0x1p31}));
    const double new_height = std::max(min_side, std::min({max_side, scale * height, 0x1p31}));
    const Size size{static_cast<int64_t>(new_width), static_cast<int64_t>(new_height)};
    if (scale == 1 && aspect == 1 && shear == 0 && degrees == 0 && size == picture.size)
      return picture;
    const double cosine = std::cos(degrees * std::numbers::pi / 180);
    const double sine = std::sin(degrees * std::numbers::pi / 180);
    const double across = 2 * scale / (1 + aspect);
    const double down = aspect * across;
    Affine map{across * cosine - shear * down * sine,
               across * sine + shear * down * cosine,
               0,
               -down * sine,
               down * cosine,
               0};
    map[2] = (new_width - map[0] * width - map[1] * height) / 2;
    map[5] = (new_height - map[3] * width - map[4] * height) / 2;
    const Interpolation chosen = choose_interpolation(method, picture.size, size, dice);
    return warped(std::move(picture), map, size, chosen, fill);
  }

  static Picture crop(Picture picture, Size size, bool at_random, Dice& dice) {
    const auto offset = [&](int64_t room) { return at_random ? dice.whole(0, room) : room / 2; };
    const Region region{offset(picture.size.width - size.width),
                        offset(picture.size.height - size.height), size};
    return cropped(std::move(picture), region);
  }

  std::optional<Size> random_area(Size whole, Dice& dice) const {
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = whole.width * whole.height * dice.between(min_area, max_area);
      const double aspect = dice.between(least_aspect(), most_aspect());
      Size size{std::llround(std::sqrt(area * aspect)), std::llround(std::sqrt(area / aspect))};
      if (dice.chance(0.5)) std::swap(size.width, size.height);
      if (size.width > 0 && size.height > 0 && size.width <= whole.width &&
          size.height <= whole.height)
        return size;
    }
    return std::nullopt;
  }

  Picture fit(Picture picture, Size size, Dice& dice) const {
    const Size whole = picture.size;
    if (random_resized_crop) {
      const bool varies =
          min_area != 1 || max_area != 1 || least_aspect() != 1 || most_aspect() != 1;
      if (const auto part = varies ? random_area(whole, dice) : std::nullopt)
        return resized(crop(std::move(picture), *part, true, dice), size, method, dice);
    } else if (has_crop_size()) {
      require(max_crop <= std::min(whole.width, whole.height), "it is ", whole.width, " by ",
              whole.height, ", which is smaller than max_crop_size ", max_crop);
      const int64_t side = dice.whole(min_crop, max_crop);
      return resized(crop(std::move(picture), {side, side}, random_crop, dice), size, method, dice);
    }
    if (whole.height < size.height) {
      const Size taller{size.height * whole.width / whole.height, size.height};
      picture = resized(std::move(picture), taller, method, dice);
    }
    if (picture.size.width < size.width) {
      const Size wider{size.width, size.width * picture.size.height / picture.size.width};
      picture = resized(std::move(picture), wider, method, dice);
    }
    return crop(std::move(picture), size, random_crop, dice);
  }

  Picture apply(Picture picture, Size size, Dice& dice) const {
    if (shorter_side > 0)
      picture = with_shorter_side(std::move(picture), shorter_side, method, dice);
    picture = warp(std::move(picture), dice);
    if (pad > 0) {
      const Size canvas{picture.size.width + 2 * pad, picture.size.height + 2 * pad};
      picture = placed(std::move(picture), pad, pad, canvas, fill);
    }
    return fit(std::move(picture), size, dice);
  }
};

struct Colors {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  int64_t hue_shift = 0;
  int64_t saturation_shift = 0;
  int64_t lightness_shift = 0;
  double pca_noise = 0;

  void declare(Declaration& d) {
    d.attribute("brightness", &brightness, "Scales brightness by a factor within this of 1.");
    d.attribute("contrast", &contrast, "The same for contrast.");
    d.attribute("saturation", &saturation, "The same for saturation.");
    d.attribute("random_h", &hue_shift, "Shifts hue by up to this, in steps of two degrees.");
    d.attribute("random_s", &saturation_shift, "Shifts saturation by up to this, of 255.");
    d.attribute("random_l", &lightness_shift, "Shifts lightness by up to this, of 255.");
    d.attribute("pca_noise", &pca_noise, "The deviation of noise along ImageNet's colour axes.");
  }

  bool shifts() const { return hue_shift != 0 || saturation_shift != 0 || lightness_shift != 0; }
  bool needs_color() const { return saturation != 0 || shifts() || pca_noise != 0; }

  void apply(const Image& image, Dice& dice) const {
    std::array<int, 3> order{0, 1, 2};
    std::shuffle(order.begin(), order.end(), dice.bits());
    for (const int step : order) {
      if (step == 0 && brightness != 0) scale_colors(image, 1 + dice.around_zero(brightness));
      if (step == 1 && contrast != 0) scale_contrast(image, 1 + dice.around_zero(contrast));
      if (step == 2 && saturation != 0) scale_saturation(image, 1 + dice.around_zero(saturation));
    }
    if (shifts()) {
      // As in 1.9.1, shifts near the limits are rarer.
      std::array<double, 3> shift{1.0 * hue_shift, 1.0 * lightness_shift, 1.0 * saturation_shift};
      for (double& limit : shift) {
        const double wide = dice.around_zero(0.8);
        limit = std::trunc(limit * (wide + dice.around_zero(0.2)));
      }
      shift_hls(image, shift[0], shift[1], shift[2]);
    }
    if (pca_noise != 0) {
      std::array<float, 3> offsets{};
      for (const auto& axis : kColorAxes) {
        const double amount = dice.normal() * pca_noise;
        for (int c = 0; c < 3; ++c) offsets[c] += amount * axis[c];
      }
      scale_colors(image, 1, offsets);
    }
  }
};

class ClassificationReader final : public ImageRecordReader {
 public:
  explicit ClassificationReader(DType dtype) { data_type.dtype = dtype; }

 private:
  void declare(Declaration& d) override {
    declare_source(d);
    d.attribute("label_width", &label_width_, "The number of labels of each image.");
    d.attribute("dtype", &data_type.dtype,
                "float32; int8, which only has the mean subtracted; or uint8, not normalized.");
    d.attribute("aug_seq", &sequence_, "Only aug_default.", ops::Need::kOptional, "aug_default");
    geometry_.declare(d);
    colors_.declare(d);
    d.attribute("mirror", &mirror_, "Flips every image from left to right.");
    d.attribute("rand_mirror", &random_mirror_, "Flips half of the images.");
    declare_normalization(d);
    d.attribute("max_random_contrast", &max_contrast_,
                "Multiplies by a factor within this of 1, once the mean is subtracted.");
    d.attribute("max_random_illumination", &max_illumination_, "Then adds up to this, either way.");
  }

  void check_normalization() {
    const DType dtype = data_type.dtype;
    require(dtype == DType::kFloat32 || dtype == DType::kUint8 || dtype == DType::kInt8,
            "dtype must be float32, uint8 or int8, not ", dtype);
    require(std::count(deviations_.begin(), deviations_.end(), 0) == 0,
            "none of std_r, std_g, std_b and std_a can be 0");
    const bool scales = deviations_ != decltype(deviations_){1, 1, 1, 1} || scale_ != 1 ||
                        max_contrast_ != 0 || max_illumination_ != 0;
    const bool subtracts = !mean_path_.empty() || means_ != decltype(means_){};
    if (dtype != DType::kFloat32 && scales)
      warnings.push_back(join_text("with dtype ", dtype, ", std_*, scale and max_random_contrast",
                                   " and _illumination have no effect."));
    if (dtype == DType::kUint8 && subtracts)
      warnings.emplace_back("with dtype uint8, the mean has no effect.");
  }

  int64_t open() override {
    geometry_.validate(warnings);
    check_normalization();
    require(label_width_ >= 1, "label_width must be at least 1, not ", label_width_);
    label_type.shape = batch_of("label_width", {label_width_});
    if (label_width_ == 1) label_type.shape.pop_back();
    const int64_t count = open_records(label_width_);
    require(
        data_shape_[0] > 1 || !colors_.needs_color(),
        "saturation, random_h, random_s, random_l and pca_noise need colour, but data_shape has "
        "1 channel");
    prepare_mean();
    return count;
  }

  ImageSample prepare(Picture picture, const std::vector<float>& labels, Dice& dice,
                      float* label) const override {
    require(std::ssize(labels) == label_width_, "it has ", labels.size(),
            " labels, but label_width is ", label_width_);
    std::copy(labels.begin(), labels.end(), label);
    const Image image = geometry_.apply(std::move(picture), size(), dice).render_all();
    colors_.apply(image, dice);
    return {image, mirror_ || (random_mirror_ && dice.chance(0.5)),
            static_cast<float>(1 + dice.around_zero(max_contrast_)),
            static_cast<float>(dice.around_zero(max_illumination_))};
  }

  int64_t label_width_ = 1;
  std::string sequence_ = "aug_default";
  Geometry geometry_;
  Colors colors_;
  bool mirror_ = false;
  bool random_mirror_ = false;
  double max_contrast_ = 0;
  double max_illumination_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_image_reader(DType dtype) {
  return std::make_unique<ClassificationReader>(dtype);
}

}  // namespace mxrt::io
