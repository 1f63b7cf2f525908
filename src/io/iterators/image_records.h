#pragma once

// What the readers of images for classification and for detection share.

#include <unordered_map>

#include "io/image/augment.h"
#include "io/iterators/reader.h"
#include "io/record.h"

namespace mxrt::io {

/// An image on its way from a record into a batch.
struct ImageSample {
  Image image;
  bool mirrored = false;
  /// Applied after the mean has been subtracted.
  float contrast = 1;
  float illumination = 0;
};

class ImageRecordReader : public Reader {
 public:
  void fill(Batch& batch, const Portion& portion) const final;

 protected:
  ImageRecordReader();

  void declare_source(Declaration& d);
  void declare_normalization(Declaration& d);
  /// Returns the number of records. `label_count` is as for `read_image_list`.
  int64_t open_records(int64_t label_count = 0);
  /// Loads `mean_img`. If there is no such file, it is computed from the records and saved.
  void prepare_mean();
  /// Hands over a record, with the labels of `path_imglist` if there is one.
  void visit_record(int64_t position, const std::function<void(ImageRecord&)>& visitor) const;
  Size size() const { return {data_shape_[2], data_shape_[1]}; }

  /// Augments the image, which must not end up larger than `size()`, and writes its label.
  virtual ImageSample prepare(Picture picture, const std::vector<float>& labels, Dice& dice,
                              float* label) const = 0;

  std::string record_path_;
  std::string index_path_;
  std::string list_path_;
  Ints data_shape_;
  std::string mean_path_;
  std::array<double, 4> means_{};
  std::array<double, 4> deviations_{1, 1, 1, 1};
  double scale_ = 1;

 private:
  struct Place {
    size_t file;
    uint64_t offset;
  };

  template <class Element>
  void store(const ImageSample& sample, Element* target) const;
  void save_mean() const;

  std::vector<InputFile> files_;
  std::vector<Place> places_;
  std::unordered_map<uint64_t, std::vector<float>> listed_labels_;
  std::vector<float> mean_image_;
};

}  // namespace mxrt::io
