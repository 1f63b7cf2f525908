#pragma once

// RecordIO and the text files that go with it. docs/formats.md gives the layouts.

#include <optional>

#include "io/input_file.h"

namespace mxrt::io {

struct Record {
  std::string payload;
  /// Where the next record starts.
  uint64_t end = 0;
};

/// The record that starts at `offset`, or nothing at the end of the file.
std::optional<Record> read_record(const InputFile& file, uint64_t offset);
/// Where each record of the file starts.
std::vector<uint64_t> find_records(const InputFile& file);

/// Keeps nothing in a buffer, so neither a crash nor a fork can lose or repeat a record.
class RecordWriter {
 public:
  explicit RecordWriter(std::string path);
  void write(std::string_view payload);
  uint64_t position() const { return position_; }

 private:
  std::string path_;
  Descriptor file_;
  uint64_t position_ = 0;
};

/// The payload of an image's record.
struct ImageRecord {
  uint64_t id = 0;
  std::vector<float> labels;
  std::string_view encoded;
};

ImageRecord unpack_image_record(std::string_view payload);

/// The keys and offsets of an .idx file.
std::vector<std::pair<std::string, uint64_t>> read_index(const std::string& path);

/// A line of an .lst file.
struct ListedImage {
  int64_t id = 0;
  std::vector<double> labels;
  std::string path;
};

/// With a `label_count`, only the id and that many labels are read, and the rest of a line is not.
std::vector<ListedImage> read_image_list(const std::string& path, int64_t label_count = 0);

}  // namespace mxrt::io
