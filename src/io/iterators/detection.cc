// ImageDetRecordIter's augmentations, which move an image's boxes with it.

#include <algorithm>
#include <cmath>

#include "io/image/color.h"
#include "io/iterators/image_records.h"

namespace mxrt::io {
namespace {

/// In shares of the image's width and height.
struct Box {
  double left;
  double top;
  double right;
  double bottom;

  double area() const { return std::max(right - left, 0.0) * std::max(bottom - top, 0.0); }
  double shared_area(const Box& other) const {
    return Box{std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
               std::min(bottom, other.bottom)}
        .area();
  }
  /// What it becomes when `frame` is made the whole image.
  Box within(const Box& frame) const {
    const auto x = [&](double at) { return (at - frame.left) / (frame.right - frame.left); };
    const auto y = [&](double at) { return (at - frame.top) / (frame.bottom - frame.top); };
    return {std::max(x(left), 0.0), std::max(y(top), 0.0), std::min(x(right), 1.0),
            std::min(y(bottom), 1.0)};
  }
};

/// A label: the width of its header, the width of an object, the rest of the header, the objects.
struct Annotation {
  struct Object {
    std::span<const float> fields;  // the class, the box as it was, and any others
    Box box;
  };

  explicit Annotation(std::span<const float> label) {
    const auto size = static_cast<double>(label.size());
    require(size >= 7 && label[0] >= 2 && label[0] <= size && label[1] >= 5 && label[1] <= size &&
                std::fmod(size - label[0], label[1]) == 0,
            "its label of ", label.size(), " values is not a header (its own width, an object's ",
            "width, ...) followed by objects (class, left, top, right, bottom, ...)");
    header = label.first(static_cast<size_t>(label[0]));
    const auto width = static_cast<size_t>(label[1]);
    for (size_t start = header.size(); start + width <= label.size(); start += width) {
      const auto fields = label.subspan(start, width);
      objects.push_back({fields, {fields[1], fields[2], fields[3], fields[4]}});
    }
  }

  void reframe(const Box& frame) {
    for (Object& object : objects) object.box = object.box.within(frame);
  }

  float* write(float* target) const {
    target = std::copy(header.begin(), header.end(), target);
    for (const auto& [fields, box] : objects) {
      std::copy(fields.begin(), fields.end(), target);
      std::ranges::copy(std::array{box.left, box.top, box.right, box.bottom}, target + 1);
      target += fields.size();
    }
    return target;
  }

  std::span<const float> header;
  std::vector<Object> objects;
};

/// A lower and an upper limit for each way of cropping. One value serves them all.
struct Limits {
  std::string_view name;
  std::string_view what;
  std::vector<double> least;
  std::vector<double> most;

  void declare(Declaration& d) {
    d.attribute(join_text("min_crop_", name), &least, join_text("The least ", what));
    d.attribute(join_text("max_crop_", name), &most, join_text("The most ", what));
  }
  void complete(int64_t count) {
    for (auto* values : {&least, &most}) {
      require(values->size() == 1 || std::ssize(*values) == count, "min_crop_", name,
              " and max_crop_", name, " need one value, or num_crop_sampler of them");
      values->resize(count, values->front());
    }
    for (int64_t i = 0; i < count; ++i) {
      require(least[i] >= 0 && least[i] <= most[i], "min_crop_", name,
              " must be from 0 to max_crop_", name);
    }
  }
  bool admit(int64_t sampler, double value) const {
    return value >= least[sampler] && (value <= most[sampler] || most[sampler] >= 1);
  }
};

struct RandomCrop {
  double probability = 0;
  int64_t samplers = 1;
  Limits scales{"scales", "side of a crop, as a share of the image's.", {0}, {1}};
  Limits aspects{"aspect_ratios", "aspect ratio of a crop.", {1}, {1}};
  Limits overlaps{"overlaps", "intersection over union of the crop and some object.", {0}, {1}};
  Limits crop_shares{"sample_coverages", "share of the crop that this object covers.", {0}, {1}};
  Limits object_shares{"object_coverages", "share of this object in the crop.", {0}, {1}};
  Ints trials{25};
  std::string emit_mode = "center";
  double emit_threshold = 0.3;

  std::array<Limits*, 5> limits() {
    return {&scales, &aspects, &overlaps, &crop_shares, &object_shares};
  }

  void declare(Declaration& d) {
    d.attribute("rand_crop_prob", &probability, "The chance of a random crop.");
    d.attribute("num_crop_sampler", &samplers, "The number of ways to crop, tried in any order.");
    for (Limits* limit : limits()) limit->declare(d);
    d.attribute("max_crop_trials", &trials, "How many crops each way tries.");
    d.attribute("crop_emit_mode", &emit_mode,
                "Keeps the objects whose centre is in the crop, or that overlap it enough.",
                ops::Need::kOptional, "center|overlap");
    d.attribute("emit_overlap_thresh", &emit_threshold, "The share of an object that is enough.");
  }

  void complete() {
    require(samplers >= 0 && samplers <= 1024, "num_crop_sampler must be from 0 to 1024, not ",
            samplers);
    if (samplers == 0) return;  // no way to crop, so the limits are never read
    for (Limits* limit : limits()) limit->complete(samplers);
    require(trials.size() == 1 || std::ssize(trials) == samplers,
            "max_crop_trials needs one value, or num_crop_sampler of them");
    trials.resize(samplers, trials.front());
  }

  bool keeps(const Box& frame, const Box& box) const {
    if (emit_mode == "overlap") return frame.shared_area(box) > emit_threshold * box.area();
    const double x = (box.left + box.right) / 2;
    const double y = (box.top + box.bottom) / 2;
    return x >= frame.left && x < frame.right && y >= frame.top && y < frame.bottom;
  }

  bool suits(int64_t sampler, const Box& frame, const Annotation& label) const {
    const auto satisfies = [&](const Annotation::Object& object) {
      const double shared = frame.shared_area(object.box);
      return overlaps.admit(sampler, shared / (frame.area() + object.box.area() - shared)) &&
             crop_shares.admit(sampler, shared / frame.area()) &&
             object_shares.admit(sampler, shared / object.box.area());
    };
    const auto is_kept = [&](const Annotation::Object& object) { return keeps(frame, object.box); };
    return label.objects.empty() || (std::ranges::any_of(label.objects, satisfies) &&
                                     std::ranges::any_of(label.objects, is_kept));
  }

  Picture apply(Picture picture, Annotation& label, Dice& dice) const {
    if (!dice.chance(probability)) return picture;
    const auto width = static_cast<double>(picture.size.width);
    const auto height = static_cast<double>(picture.size.height);
    Ints order = axis_range(0, samplers);
    std::shuffle(order.begin(), order.end(), dice.bits());
    for (const int64_t way : order) {
      for (int64_t trial = 0; trial < trials[way]; ++trial) {
        const double side = dice.between(scales.least[way], scales.most[way]);
        const double stretch = std::sqrt(dice.between(aspects.least[way], aspects.most[way]));
        const double mean_side = side * std::sqrt(width * height);
        const Size size{std::llround(std::min(mean_side * stretch, width)),
                        std::llround(std::min(mean_side / stretch, height))};
        if (size.width < 1 || size.height < 1) continue;
        const Region region{dice.whole(0, picture.size.width - size.width),
                            dice.whole(0, picture.size.height - size.height), size};
        const Box frame{region.x / width, region.y / height, (region.x + size.width) / width,
                        (region.y + size.height) / height};
        if (!suits(way, frame, label)) continue;
        erase_if(label.objects, [&](const auto& object) { return !keeps(frame, object.box); });
        label.reframe(frame);
        return cropped(std::move(picture), region);
      }
    }
    return picture;
  }
};

/// A change of colour by up to `limit` either way, which is made with some probability.
struct Jitter {
  double limit = 0;
  double probability = 0;

  void declare(Declaration& d, std::string_view name, std::string_view doc) {
    d.attribute(join_text("max_random_", name), &limit, doc);
    d.attribute(join_text("random_", name, "_prob"), &probability, "The chance of that.");
  }
  float draw(Dice& dice) const { return dice.chance(probability) ? dice.around_zero(limit) : 0; }
};

class DetectionReader final : public ImageRecordReader {
  /// The image's channels, height and width, and the length of the rest.
  static constexpr int64_t kPrefix = 4;

  void declare(Declaration& d) override {
    declare_source(d);
    d.attribute("label_width", &label_width_, "The length of every label, or -1 if they differ.");
    d.attribute("label_pad_width", &padded_width_, "The room for a label; by default the longest.");
    d.attribute("label_pad_value", &padding_, "What fills the rest of that room.");
    d.attribute("aug_seq", &sequence_, "Only det_aug_default.", ops::Need::kOptional,
                "det_aug_default");
    d.attribute("resize", &shorter_side_, "First resizes the shorter side to this.");
    d.attribute("rand_pad_prob", &pad_probability_, "The chance of a larger canvas.");
    d.attribute("max_pad_scale", &max_pad_scale_, "How much larger it can be.");
    d.attribute("fill_value", &fill_, "Its colour.");
    crop_.declare(d);
    d.attribute("rand_mirror_prob", &mirror_probability_, "The chance of a flip.");
    hue_.declare(d, "hue", "Shifts hue by up to this, in steps of two degrees.");
    saturation_.declare(d, "saturation", "Shifts saturation by up to this, of 255.");
    lightness_.declare(d, "illumination", "Shifts lightness by up to this, of 255.");
    contrast_.declare(d, "contrast", "Multiplies by a factor within this of 1.");
    d.attribute("inter_method", &method_,
                "0 nearest, 1 linear, 2 cubic, 3 area, 4 Lanczos, 9 by size, 10 at random.");
    d.attribute("resize_mode", &resize_mode_,
                "force stretches to data_shape; fit keeps the aspect ratio; shrink never enlarges.",
                ops::Need::kOptional, "fit|force|shrink");
    declare_normalization(d);
    d.attribute("dtype", &data_type.dtype, "Only float32.");
  }

  int64_t open() override {
    require(data_type.dtype == DType::kFloat32, "dtype must be float32, not ", data_type.dtype);
    require(fill_ >= 0 && fill_ <= 255, "fill_value must be from 0 to 255, not ", fill_);
    require(max_pad_scale_ >= 1 && max_pad_scale_ <= 1024,
            "max_pad_scale must be from 1 to 1024, not ", max_pad_scale_);
    check_inter_method(method_);
    crop_.complete();
    // 1.9.1's default for this iterator, which means not to divide.
    std::replace(deviations_.begin(), deviations_.end(), 0.0, 1.0);
    const int64_t count = open_records();
    require(
        data_shape_[0] > 1 || (hue_.limit == 0 && saturation_.limit == 0 && lightness_.limit == 0),
        "changes of hue, saturation and illumination need colour, but data_shape has 1 channel");
    if (padded_width_ <= 0) padded_width_ = label_width_;
    const bool stated = padded_width_ > 0;
    for (int64_t position = 0; !stated && position < count; ++position) {
      visit_record(position, [&](const ImageRecord& record) {
        padded_width_ = std::max(padded_width_, std::ssize(record.labels));
      });
    }
    label_type.shape = batch_of("label_pad_width", {kPrefix + padded_width_});
    prepare_mean();
    return count;
  }

  Picture enlarge_canvas(Picture picture, Annotation& label, Dice& dice) const {
    if (!dice.chance(pad_probability_)) return picture;
    const auto [width, height] = picture.size;
    const double scale = dice.between(1, max_pad_scale_);
    const Size canvas{std::llround(width * scale), std::llround(height * scale)};
    const int64_t x = dice.whole(0, canvas.width - width);
    const int64_t y = dice.whole(0, canvas.height - height);
    label.reframe({-1.0 * x / width, -1.0 * y / height, 1.0 * (canvas.width - x) / width,
                   1.0 * (canvas.height - y) / height});
    return placed(std::move(picture), x, y, canvas, fill_);
  }

  Size final_size(Size from) const {
    const Size room = size();
    if (resize_mode_ == "force") return room;
    if (resize_mode_ == "shrink" && from.width <= room.width && from.height <= room.height)
      return from;
    if (from.width * room.height > from.height * room.width)
      return {room.width, std::max<int64_t>(from.height * room.width / from.width, 1)};
    return {std::max<int64_t>(from.width * room.height / from.height, 1), room.height};
  }

  /// Comes before the canvas grows, since that keeps its colour.
  Picture recolor(Picture picture, Dice& dice) const {
    const std::array shift{hue_.draw(dice), lightness_.draw(dice), saturation_.draw(dice)};
    const float contrast = contrast_.draw(dice);
    return {picture.size, picture.channels, [=, render = std::move(picture.render)](Region part) {
              Image image = render(part);
              if (shift != decltype(shift){}) shift_hls(image, shift[0], shift[1], shift[2]);
              if (contrast != 0) scale_colors(image, 1 + contrast);
              return image;
            }};
  }

  ImageSample prepare(Picture picture, const std::vector<float>& labels, Dice& dice,
                      float* target) const override {
    require(label_width_ <= 0 || std::ssize(labels) == label_width_, "it has ", labels.size(),
            " labels, but label_width is ", label_width_);
    require(std::ssize(labels) <= padded_width_, "it has ", labels.size(),
            " labels, but label_pad_width is ", padded_width_);
    Annotation label(labels);
    if (shorter_side_ > 0)
      picture = with_shorter_side(std::move(picture), shorter_side_, method_, dice);
    picture = enlarge_canvas(recolor(std::move(picture), dice), label, dice);
    picture = crop_.apply(std::move(picture), label, dice);
    const bool mirrored = dice.chance(mirror_probability_);
    for (auto& [fields, box] : label.objects) {
      if (mirrored) box = {1 - box.right, box.top, 1 - box.left, box.bottom};
    }
    const Size result = final_size(picture.size);
    std::fill_n(target, kPrefix + padded_width_, padding_);
    const int64_t length = label.write(target + kPrefix) - (target + kPrefix);
    std::ranges::copy(std::array{picture.channels, result.height, result.width, length}, target);
    return {resized(std::move(picture), result, method_, dice).render_all(), mirrored};
  }

  int64_t label_width_ = -1;
  int64_t padded_width_ = 0;
  double padding_ = -1;
  std::string sequence_ = "det_aug_default";
  int64_t shorter_side_ = -1;
  double pad_probability_ = 0;
  double max_pad_scale_ = 1;
  int64_t fill_ = 127;
  RandomCrop crop_;
  double mirror_probability_ = 0;
  Jitter hue_;
  Jitter saturation_;
  Jitter lightness_;
  Jitter contrast_;
  int64_t method_ = 1;
  std::string resize_mode_ = "force";
};

}  // namespace

std::unique_ptr<Reader> make_detection_reader() { return std::make_unique<DetectionReader>(); }

}  // namespace mxrt::io
