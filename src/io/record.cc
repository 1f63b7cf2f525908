#include "io/record.h"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>

#include <cstring>

#include "base/error.h"
#include "io/mistakes.h"
#include "io/text.h"

namespace mxrt::io {
namespace {

constexpr uint32_t kMagic = 0xCED7230A;
constexpr uint32_t kLengthBits = 29;
constexpr size_t kWord = sizeof(kMagic);

enum class Part : uint8_t { kWhole, kFirst, kMiddle, kLast };

struct Header {
  uint32_t magic;
  uint32_t part_and_length;
};

uint64_t padded(uint64_t length) { return (length + kWord - 1) / kWord * kWord; }

void append_word(std::string& bytes, uint32_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), kWord);
}

/// Returns where the record ends, and adds its contents to `payload` unless that is null.
uint64_t walk_parts(const InputFile& file, uint64_t offset, std::string* payload) {
  for (bool first = true;; first = false) {
    Header header{};
    if (offset + sizeof(header) <= file.size()) file.read(offset, sizeof(header), &header);
    if (offset == 0 && header.magic != kMagic) {
      refuse_lookalike(file.read(0, std::min<uint64_t>(file.size(), kLookalikeBytes)));
      fail("it is not a RecordIO file");
    }
    require(offset + sizeof(header) <= file.size(), "the file is cut short: it has ", file.size(),
            " bytes");
    const auto part = static_cast<Part>(header.part_and_length >> kLengthBits);
    const uint64_t length = header.part_and_length & ((1U << kLengthBits) - 1);
    require(header.magic == kMagic && part <= Part::kLast && first == (part <= Part::kFirst),
            "no record starts there. The file is damaged, or its .idx is that of another");
    offset += sizeof(header);
    require(length <= file.size() - offset, "the file is cut short: it has ", file.size(),
            " bytes, but the record needs ", offset + length);
    if (payload != nullptr) {
      if (!first) append_word(*payload, kMagic);
      payload->resize(payload->size() + length);
      file.read(offset, length, payload->data() + payload->size() - length);
    }
    offset = std::min(offset + padded(length), file.size());
    if (part == Part::kWhole || part == Part::kLast) return offset;
  }
}

uint64_t walk_record(const InputFile& file, uint64_t offset, std::string* payload) {
  return blaming([&] { return walk_parts(file, offset, payload); }, "'", file.path(), "' at byte ",
                 offset);
}

Lines lines_of(const std::string& path) {
  std::vector<InputFile> files;
  files.emplace_back(path);
  return Lines(std::move(files));
}

}  // namespace

std::optional<Record> read_record(const InputFile& file, uint64_t offset) {
  if (offset == file.size()) return std::nullopt;
  Record record;
  record.end = walk_record(file, offset, &record.payload);
  return record;
}

std::vector<uint64_t> find_records(const InputFile& file) {
  std::vector<uint64_t> offsets;
  for (uint64_t offset = 0; offset < file.size(); offset = walk_record(file, offset, nullptr))
    offsets.push_back(offset);
  return offsets;
}

RecordWriter::RecordWriter(std::string path) : path_(std::move(path)) {
  file_ = blaming([&] { return open_file(local_path(path_), O_WRONLY | O_CREAT | O_TRUNC); },
                  "cannot write '", path_, "'");
}

void RecordWriter::write(std::string_view payload) {
  require(payload.size() < (1U << kLengthBits), "cannot write '", path_,
          "': a record must be smaller than 512 MiB, but this has ", payload.size(), " bytes");
  std::string bytes;
  const auto add_part = [&](Part part, size_t begin, size_t end) {
    append_word(bytes, kMagic);
    append_word(bytes, static_cast<uint32_t>(part) << kLengthBits | (end - begin));
    bytes += payload.substr(begin, end - begin);
  };
  size_t begin = 0;
  for (size_t place = 0; place + kWord <= payload.size(); place += kWord) {
    if (std::memcmp(&payload[place], &kMagic, kWord) != 0) continue;
    add_part(begin == 0 ? Part::kFirst : Part::kMiddle, begin, place);
    begin = place + kWord;
  }
  add_part(begin == 0 ? Part::kWhole : Part::kLast, begin, payload.size());
  bytes.resize(padded(bytes.size()));
  try {
    write_all(file_.get(), bytes.data(), bytes.size());
  } catch (const Error& error) {
    // Part of a record would make the file unreadable. A pipe cannot take it back.
    if (::ftruncate(file_.get(), static_cast<off_t>(position_)) == 0)
      ::lseek(file_.get(), 0, SEEK_END);
    fail("cannot write '", path_, "': ", error.what());
  }
  position_ += bytes.size();
}

ImageRecord unpack_image_record(std::string_view payload) {
  Source source = Source::over(payload);
  const auto label_count = source.read<uint32_t>("the header");
  ImageRecord record;
  record.labels = {source.read<float>("the header")};
  record.id = source.read<uint64_t>("the header");
  source.read<uint64_t>("the header");
  if (label_count > 0) {
    source.expect(label_count, sizeof(float), "the labels");
    record.labels.resize(label_count);
    source.read(record.labels.data(), label_count * sizeof(float), "the labels");
  }
  record.encoded = payload.substr(source.position());
  return record;
}

std::vector<std::pair<std::string, uint64_t>> read_index(const std::string& path) {
  std::vector<std::pair<std::string, uint64_t>> entries;
  lines_of(path).visit_all([&](int64_t /*place*/, std::string_view line) {
    const auto fields =
        line.find('\t') != std::string_view::npos ? split_fields(line, '\t') : split_words(line);
    require(fields.size() == 2, "expected a key, a tab and an offset");
    const int64_t offset = parse_whole(fields[1]);
    require(offset >= 0, "the offset is negative");
    entries.emplace_back(fields[0], offset);
  });
  return entries;
}

std::vector<ListedImage> read_image_list(const std::string& path, int64_t label_count) {
  std::vector<ListedImage> images;
  size_t usual_fields = 0;
  lines_of(path).visit_all([&](int64_t /*place*/, std::string_view line) {
    auto fields = split_fields(line, '\t');
    // Doubled tabs line the columns up, unless they leave a row with fewer fields than the last.
    const bool had_gaps = std::erase(fields, std::string_view()) > 0;
    require(!had_gaps || fields.size() >= usual_fields, "a label is missing between two tabs");
    usual_fields = fields.size();
    // Blanks separate numbers too, but a path that follows a tab may hold some.
    std::vector<std::string_view> words;
    const bool ends_in_path = label_count == 0 && fields.size() > 1;
    for (size_t i = 0; i + (ends_in_path ? 1 : 0) < fields.size(); ++i)
      std::ranges::copy(split_words(fields[i]), std::back_inserter(words));
    if (ends_in_path) words.push_back(fields.back());

    const int64_t count = label_count > 0 ? label_count : std::ssize(words) - 2;
    require(count > 0, "expected an id, one or more labels and a path, separated by tabs");
    require(std::ssize(words) > count, "expected an id and label_width=", count, " labels");
    ListedImage image{parse_whole(words[0]), {}, label_count > 0 ? "" : std::string(words.back())};
    for (int64_t i = 1; i <= count; ++i) image.labels.push_back(parse_real(words[i]));
    images.push_back(std::move(image));
  });
  return images;
}

}  // namespace mxrt::io
