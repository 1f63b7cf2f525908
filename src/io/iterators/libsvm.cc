#include <algorithm>

#include "io/iterators/table.h"
#include "runtime/sparse/array.h"

namespace mxrt::io {
namespace {

NDArray to_array(const std::vector<float>& numbers) {
  NDArray array({{std::ssize(numbers)}}, Context());
  array.copy_from_host(numbers.data());
  return array;
}

/// Some lines of a LibSVM file.
struct SparseRows {
  std::vector<float> labels;
  std::vector<float> values;
  Ints row_starts{0};
  Ints columns;

  void add(std::string_view line, std::string_view name, int64_t width) {
    const auto words = split_words(line.substr(0, line.find('#')));
    require(!words.empty(), "the label is missing");
    // A label may be followed by the weight of its sample, which a batch has no place for.
    labels.push_back(parse_as<float>(words[0].substr(0, words[0].find(':'))));
    std::vector<std::pair<int64_t, float>> entries;
    for (const std::string_view word : std::span(words).subspan(1)) {
      if (word.starts_with("qid:")) continue;
      const size_t colon = word.find(':');
      const int64_t column = parse_whole(word.substr(0, colon));
      require(column >= 0 && column < width, "there is a column ", column, ", but ", name, " (",
              width, ",) allows 0 to ", width - 1,
              column == width ? ". If the file counts from 1, make it larger by 1" : "");
      entries.emplace_back(
          column, colon == std::string_view::npos ? 1 : parse_as<float>(word.substr(colon + 1)));
    }
    std::sort(entries.begin(), entries.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [column, value] : entries) {
      require(std::ssize(columns) == row_starts.back() || columns.back() != column, "column ",
              column, " appears twice");
      columns.push_back(column);
      values.push_back(value);
    }
    row_starts.push_back(std::ssize(columns));
  }

  NDArray take_matrix(const Shape& shape) {
    const StorageType csr = StorageType::kCsr;
    auto pattern =
        sparse::pattern_from_indices(csr, shape, std::move(columns), std::move(row_starts));
    return sparse::make(csr, shape, {to_array(values), std::move(pattern)});
  }
};

class LibSvmReader final : public TableReader {
  /// Of the data, and of the labels.
  using Rows = std::pair<SparseRows, SparseRows>;

  void declare(Declaration& d) override {
    d.attribute("data_libsvm", &data_path_, "The file of samples, or a folder of such.", kRequired);
    d.attribute("data_shape", &data_shape_, "The number of columns, as a tuple.", kRequired);
    d.attribute("label_libsvm", &label_path_,
                "A file whose rows are the labels. Without one, each line's first number is.");
    d.attribute("label_shape", &label_shape_, "The number of columns in label_libsvm.");
    batching.declare_parts(d);
    batching.declare_size(d);
    batching.declare_prefetch(d);
    d.attribute("dtype", &data_type.dtype, "Only float32.");
  }

  int64_t open() override {
    require(data_type.dtype == DType::kFloat32, "dtype must be float32, not ", data_type.dtype);
    require(data_shape_.size() == 1, "data_shape must have one size, but is ", data_shape_);
    require(label_shape_.size() == 1 && (label_shape_[0] > 1) == (label_path_ != kNoFile),
            "label_shape must have one size: above 1 with label_libsvm, and 1 without. It is ",
            label_shape_);
    return open_files(Lines::EmptyRows::kBlank);
  }

  Batch allocate() const override { return {}; }

  void fill(Batch& batch, const Portion& portion) const override {
    const auto read = [&](const Lines& lines, std::string_view name, int64_t width) {
      SparseRows rows;
      lines.visit(portion.positions,
                  [&](int64_t /*slot*/, std::string_view line) { rows.add(line, name, width); });
      return rows;
    };
    batch.unfinished =
        Rows{read(*data_, "data_shape", data_shape_[0]),
             labels_ ? read(*labels_, "label_shape", label_shape_[0]) : SparseRows()};
  }

  void finish(Batch& batch) const override {
    auto& [data, labels] = std::any_cast<Rows&>(batch.unfinished);
    batch.data = data.take_matrix(data_type.shape);
    batch.label = labels_ ? labels.take_matrix(label_type.shape) : to_array(data.labels);
  }
};

}  // namespace

std::unique_ptr<Reader> make_libsvm_reader() { return std::make_unique<LibSvmReader>(); }

}  // namespace mxrt::io
