#include <algorithm>

#include "io/iterators/table.h"

namespace mxrt::io {
namespace {

class CsvReader final : public TableReader {
  void declare(Declaration& d) override {
    d.attribute("data_csv", &data_path_, "The file of samples, or a folder of such.", kRequired);
    d.attribute("data_shape", &data_shape_, "The shape of one sample.", kRequired);
    d.attribute("label_csv", &label_path_, "The file of labels. Without one they are 0.");
    d.attribute("label_shape", &label_shape_, "The shape of one label.");
    batching.declare_size(d);
    batching.declare_prefetch(d);
    d.attribute("dtype", &data_type.dtype, "float32, float64, int32 or int64.");
  }

  int64_t open() override {
    label_type.dtype = data_type.dtype;
    switch (data_type.dtype) {
      case DType::kFloat32:
        parse_line_ = parse_line<float>;
        break;
      case DType::kFloat64:
        parse_line_ = parse_line<double>;
        break;
      case DType::kInt32:
        parse_line_ = parse_line<int32_t>;
        break;
      case DType::kInt64:
        parse_line_ = parse_line<int64_t>;
        break;
      default:
        fail("dtype must be float32, float64, int32 or int64, not ", data_type.dtype);
    }
    // Only the number of labels can tell padding from a last sample that has no values.
    const int64_t count = open_files(label_path_ == kNoFile ? Lines::EmptyRows::kError
                                                            : Lines::EmptyRows::kErrorBeforeEnd);
    if (labels_ && element_count(data_shape_) == 1 && element_count(label_shape_) == 1)
      check_gaps();
    return count;
  }

  /// In a file of one column, a blank line may be a missing value. One in each file leaves their
  /// lengths equal, and shifts the labels in between.
  void check_gaps() const {
    const std::vector ours = data_->gaps();
    const std::vector theirs = labels_->gaps();
    require(ours.empty() || theirs.empty() || ours == theirs, "'", data_path_, "' and '",
            label_path_, "' have blank lines in different places, which may be missing values. ",
            "Fill them in, or remove them");
  }

  template <class Element>
  static void parse_line(std::string_view line, std::string_view name, const Ints& shape,
                         std::byte* target) {
    const auto fields = split_fields(line, separator_of(line));
    const int64_t count = element_count(shape);
    for (int64_t i = 0; i < std::min(count, std::ssize(fields)); ++i)
      reinterpret_cast<Element*>(target)[i] = parse_as<Element>(fields[i]);
    require(std::ssize(fields) == count, "there are ", fields.size(), " values, but ", name, " ",
            shape, " needs ", count);
  }

  void fill(Batch& batch, const Portion& portion) const override {
    data_->visit(portion.positions, [&](int64_t slot, std::string_view line) {
      parse_line_(line, "data_shape", data_shape_, slot_of<std::byte>(batch.data, slot));
    });
    const NDArray& labels = batch.label;
    if (!labels_) {
      std::fill_n(labels.data(), labels.bytes(), std::byte{});
      return;
    }
    labels_->visit(portion.positions, [&](int64_t slot, std::string_view line) {
      parse_line_(line, "label_shape", label_shape_, slot_of<std::byte>(labels, slot));
    });
  }

  decltype(&parse_line<float>) parse_line_ = nullptr;
};

}  // namespace

std::unique_ptr<Reader> make_csv_reader() { return std::make_unique<CsvReader>(); }

}  // namespace mxrt::io
