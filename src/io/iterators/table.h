#pragma once

// What the readers of CSV and LibSVM files share.

#include <cmath>

#include "io/iterators/reader.h"
#include "io/text.h"

namespace mxrt::io {

/// How 1.9.1 spells that there is no file of labels.
constexpr std::string_view kNoFile = "NULL";

template <class Element>
Element parse_as(std::string_view text) {
  if constexpr (std::is_floating_point_v<Element>) {
    const double real = parse_real(text);
    const auto number = static_cast<Element>(real);
    require(std::isinf(number) == std::isinf(real), "'", text, "' is too large for float32");
    return number;
  } else {
    const int64_t whole = parse_whole(text);
    require(std::in_range<Element>(whole), "'", text, "' is too large for int32");
    return static_cast<Element>(whole);
  }
}

/// A file of samples, and perhaps another with a line of labels for each.
class TableReader : public Reader {
 protected:
  int64_t open_files(Lines::EmptyRows empty_rows) {
    data_type.shape = batch_of("data_shape", data_shape_);
    label_type.shape = batch_of("label_shape", label_shape_);
    data_.emplace(open_all(data_path_), empty_rows);
    if (label_path_ != kNoFile) {
      labels_.emplace(open_all(label_path_), empty_rows);
      require(labels_->size() == data_->size(), "'", data_path_, "' has ", data_->size(),
              " samples, but '", label_path_, "' has ", labels_->size(),
              " labels. Neither can have a header, and blank lines do not count.");
    }
    if (!labels_ || label_shape_ == Ints{1}) label_type.shape = {batching.batch_size};
    return data_->size();
  }

  std::string data_path_;
  std::string label_path_{kNoFile};
  Ints data_shape_;
  Ints label_shape_{1};
  std::optional<Lines> data_;
  std::optional<Lines> labels_;
};

}  // namespace mxrt::io
