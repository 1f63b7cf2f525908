#include "io/iterators/image_records.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "io/array_list.h"
#include "io/image/decode.h"
#include "io/image/orientation.h"
#include "io/iterators/workers.h"

namespace mxrt::io {
namespace {

/// Copies one channel of a row, whose pixels are `step` bytes apart.
template <int64_t kStep>
void extract(const uint8_t* __restrict source, int64_t step, int64_t count,
             uint8_t* __restrict target) {
  for (int64_t x = 0; x < count; ++x) target[x] = source[x * (kStep != 0 ? kStep : step)];
}

}  // namespace

ImageRecordReader::ImageRecordReader() { batching.threads = 64; }

void ImageRecordReader::declare_source(Declaration& d) {
  d.attribute("path_imgrec", &record_path_, "The RecordIO file, or a folder of such.", kRequired);
  d.attribute("path_imgidx", &index_path_,
              "Its .idx file. Without one, the records are found by a pass over their headers.");
  d.attribute("path_imglist", &list_path_, "An .lst file whose labels replace the records'.");
  d.attribute("data_shape", &data_shape_, "(channels, height, width) of an image.", kRequired);
  d.attribute("preprocess_threads", &batching.threads,
              "The most threads that decode. There is never more than one for each core.");
  d.attribute("shuffle", &batching.shuffle, "Gives each pass a new order.");
  d.attribute("seed", &batching.seed, "The seed of the order, and by default of augmentation.");
  d.attribute("seed_aug", &batching.augmentation_seed, "The seed of augmentation.");
  batching.declare_parts(d);
  batching.declare_size(d);
  batching.declare_prefetch(d);
  for (const char* name : {"verbose", "device_id", "shuffle_chunk_size", "shuffle_chunk_seed"})
    d.hint(name);
}

void ImageRecordReader::declare_normalization(Declaration& d) {
  d.attribute("mean_img", &mean_path_,
              "A file with the image to subtract. If it is missing, it is computed and saved.");
  for (size_t c = 0; c < means_.size(); ++c) {
    const std::string_view letter = std::string_view("rgba").substr(c, 1);
    d.attribute(join_text("mean_", letter), &means_[c], "Subtracted, if there is no mean_img.");
    d.attribute(join_text("std_", letter), &deviations_[c], "Then divides the channel.");
  }
  d.attribute("scale", &scale_, "Then multiplies every channel.");
}

int64_t ImageRecordReader::open_records(int64_t label_count) {
  require(data_shape_.size() == 3 &&
              (data_shape_[0] == 1 || data_shape_[0] == 3 || data_shape_[0] == 4),
          "data_shape must be (channels, height, width) with 1, 3 or 4 channels, not ",
          data_shape_);
  data_type.shape = batch_of("data_shape", data_shape_);
  // Small images are handed out a few at a time, so that the threads seldom meet at the queue.
  const int64_t threads = std::clamp<int64_t>(batching.threads, 1, usable_cores());
  batching.portion = std::clamp<int64_t>(batching.batch_size / (4 * threads), 1, 8);
  files_ = open_all(record_path_);
  if (index_path_.empty()) {
    for (size_t file = 0; file < files_.size(); ++file) {
      for (const uint64_t offset : find_records(files_[file])) places_.push_back({file, offset});
    }
  } else {
    require(files_.size() == 1, "path_imgidx needs path_imgrec to be one file");
    for (const auto& [key, offset] : read_index(index_path_)) places_.push_back({0, offset});
    std::sort(places_.begin(), places_.end(),
              [](const Place& a, const Place& b) { return a.offset < b.offset; });
  }
  if (!list_path_.empty()) {
    for (const ListedImage& image : read_image_list(list_path_, label_count))
      listed_labels_[image.id].assign(image.labels.begin(), image.labels.end());
  }
  return std::ssize(places_);
}

void ImageRecordReader::save_mean() const {
  const Schedule schedule = [&] {
    Batching everything = batching;
    everything.num_parts = 1;
    everything.part_index = 0;
    Schedule whole(everything, std::ssize(places_));
    whole.begin_pass(0);
    return whole;
  }();
  std::vector<double> sums(element_count(data_shape_));
  Workers workers(*this);
  workers.add(schedule.batch(0));
  for (int64_t number = 1; number <= schedule.batch_count(); ++number) {
    if (number < schedule.batch_count()) workers.add(schedule.batch(number));
    const Batch batch = workers.take_oldest();
    for (int64_t slot = 0; slot < batching.batch_size - batch.pad; ++slot) {
      const auto* pixels = slot_of<uint8_t>(batch.data, slot);
      for (double& sum : sums) sum += *pixels++;
    }
  }
  const NDArray mean({data_shape_, DType::kFloat32}, Context());
  mean.write([&](std::byte* target) {
    std::transform(sums.begin(), sums.end(), reinterpret_cast<float*>(target),
                   [&](double sum) { return sum / places_.size(); });
  });
  save_arrays(mean_path_, {{mean}, {"mean_img"}});
}

void ImageRecordReader::prepare_mean() {
  if (mean_path_.empty()) return;
  if (std::error_code unknown; !std::filesystem::exists(local_path(mean_path_), unknown)) {
    // Bytes are stored as they are, so this is the mean before any normalization.
    const DType dtype = std::exchange(data_type.dtype, DType::kUint8);
    save_mean();
    data_type.dtype = dtype;
  }
  const ArrayList list = load_arrays(mean_path_);
  require(list.arrays.size() == 1 && list.arrays[0] && list.arrays[0].dtype() == DType::kFloat32,
          "mean_img '", mean_path_, "' must hold one float32 array");
  require(list.arrays[0].shape() == data_shape_, "mean_img '", mean_path_, "' has shape ",
          list.arrays[0].shape(), ", but data_shape is ", data_shape_);
  mean_image_.resize(element_count(data_shape_));
  list.arrays[0].copy_to_host(mean_image_.data());
}

void ImageRecordReader::visit_record(int64_t position,
                                     const std::function<void(ImageRecord&)>& visitor) const {
  const auto [file, offset] = places_[position];
  const auto record = read_record(files_[file], offset);
  blaming(
      [&] {
        require(record.has_value(), "the file is cut short");
        ImageRecord image = unpack_image_record(record->payload);
        if (!list_path_.empty()) {
          const auto found = listed_labels_.find(image.id);
          require(found != listed_labels_.end(), "path_imglist has no line for id ", image.id);
          image.labels = found->second;
        }
        blaming([&] { visitor(image); }, "image ", image.id);
      },
      "'", files_[file].path(), "' at byte ", offset);
}

template <class Element>
void ImageRecordReader::store(const ImageSample& sample, Element* target) const {
  const Image& image = sample.image;
  const auto [width, height] = image.size();
  const int64_t channels = image.channels();
  if (image.size() != size()) std::fill_n(target, element_count(data_shape_), 0);
  std::vector<uint8_t> line(width);
  std::vector<float> same_mean(width);
  for (int64_t c = 0; c < channels; ++c) {
    const auto factor = static_cast<float>(sample.contrast * scale_ / deviations_[c]);
    const auto offset = static_cast<float>(sample.illumination * scale_ / deviations_[c]);
    std::fill(same_mean.begin(), same_mean.end(), means_[c]);
    for (int64_t y = 0; y < height; ++y) {
      const int64_t start = (c * size().height + y) * size().width;
      uint8_t* const __restrict pixels = line.data();
      const float* const __restrict mean =
          mean_image_.empty() ? same_mean.data() : &mean_image_[start];
      Element* const __restrict row = target + start;
      (channels == 3 ? extract<3> : extract<0>)(image.row(y) + c, channels, width, pixels);
      if (sample.mirrored) std::reverse(pixels, pixels + width);
      for (int64_t x = 0; x < width; ++x) {
        if constexpr (std::is_same_v<Element, float>) {
          row[x] = (pixels[x] - mean[x]) * factor + offset;
        } else if constexpr (std::is_same_v<Element, int8_t>) {
          row[x] = std::clamp(pixels[x] - static_cast<int>(std::floor(mean[x] + 0.5F)), -128, 127);
        } else {
          row[x] = pixels[x];
        }
      }
    }
  }
}

void ImageRecordReader::fill(Batch& batch, const Portion& portion) const {
  for (size_t i = 0; i < portion.positions.size(); ++i) {
    visit_record(portion.positions[i], [&](const ImageRecord& record) {
      const int64_t slot = portion.first_slot + static_cast<int64_t>(i);
      Dice dice(portion.seeds[i]);
      const Picture picture =
          upright(decode(record.encoded, data_shape_[0]), exif_orientation(record.encoded));
      const ImageSample sample =
          prepare(picture, record.labels, dice, slot_of<float>(batch.label, slot));
      batch.index[slot] = record.id;
      const NDArray& data = batch.data;
      switch (data.dtype()) {
        case DType::kUint8:
          store(sample, slot_of<uint8_t>(data, slot));
          break;
        case DType::kInt8:
          store(sample, slot_of<int8_t>(data, slot));
          break;
        default:
          store(sample, slot_of<float>(data, slot));
      }
    });
  }
}

}  // namespace mxrt::io
