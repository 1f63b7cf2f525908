#include "io/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>

#include "base/error.h"
#include "io/mistakes.h"

namespace mxrt::io {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr uint64_t kPieceBytes = 1 << 20;

template <class Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const char* const end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, number);
  return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

/// What a spreadsheet leaves in a cell whose formula failed begins like a comment.
bool is_comment(const InputFile& file, uint64_t offset) {
  const std::string start = file.read(offset, std::min<uint64_t>(file.size() - offset, 8));
  const std::array errors{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return std::ranges::none_of(errors, [&](const char* error) { return start.starts_with(error); });
}

}  // namespace

Lines::Lines(std::vector<InputFile> files, EmptyRows empty_rows) : files_(std::move(files)) {
  for (uint32_t file = 0; file < files_.size(); ++file)
    blaming([&] { find_lines(file, empty_rows); }, "'", files_[file].path(), "'");
}

void Lines::find_lines(uint32_t file, EmptyRows empty_rows) {
  const InputFile& input = files_[file];
  if (input.size() == 0) return;
  const std::string head = input.read(0, std::min<uint64_t>(input.size(), kLookalikeBytes));
  refuse_lookalike(head);
  uint64_t start = head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  int64_t number = 1;
  bool blank = true;  // the line has only blanks and separators so far
  bool comment = false;
  char previous = 0;
  const size_t first = lines_.size();
  std::map<char, int64_t> first_empty_row;  // by its separator
  const auto end_line = [&](uint64_t end) {
    require(end - start <= UINT32_MAX, "line ", number, " is longer than 4 GiB");
    if (!blank && !comment)
      lines_.push_back({start, number, static_cast<uint32_t>(end - start), file});
    if (blank && end > start && empty_rows != EmptyRows::kBlank) {
      const std::string row = input.read(start, end - start);
      const char separator = separator_of(row);
      if (row.find(separator) != std::string::npos) first_empty_row.try_emplace(separator, number);
    }
    start = end + 1;
    blank = true;
  };
  for (uint64_t offset = start; offset < input.size();) {
    for (const char c : input.read(offset, std::min(kPieceBytes, input.size() - offset))) {
      if (c == '\n' || c == '\r') {
        end_line(offset);
        if (c == '\r' || previous != '\r') ++number;
      } else if (blank && c != ' ' && c != '\t' && c != ',' && c != ';') {
        blank = false;
        comment = c == '#' && is_comment(input, offset);
      }
      previous = c;
      ++offset;
    }
  }
  end_line(input.size());
  // Unless tabs separate the values, a line of them is merely blank.
  const auto has_tabbed_values = [&] {
    if (lines_.size() == first) return false;
    const std::string row = input.read(lines_[first].offset, lines_[first].length);
    return separator_of(row) == '\t' && split_fields(row, '\t').size() > 1;
  };
  for (const auto& [separator, line] : first_empty_row) {
    const bool is_padding = lines_.size() > first && line > lines_.back().number;
    if (is_padding && empty_rows == EmptyRows::kErrorBeforeEnd) continue;
    require(separator == '\t' && !has_tabbed_values(), "line ", line,
            " has separators but no values. Fill them in, or remove the line and its label");
  }
}

std::vector<int64_t> Lines::gaps() const {
  std::vector<int64_t> positions;
  for (int64_t i = 1; i < size(); ++i) {
    if (lines_[i].file == lines_[i - 1].file && lines_[i].number > lines_[i - 1].number + 1)
      positions.push_back(i);
  }
  return positions;
}

void Lines::visit(std::span<const int64_t> positions, const Visitor& visitor) const {
  for (size_t place = 0; place < positions.size();) {
    // Neighbours are read in one call.
    const Line& first = lines_[positions[place]];
    size_t end = place + 1;
    while (end < positions.size() && positions[end] == positions[end - 1] + 1 &&
           lines_[positions[end]].file == first.file &&
           lines_[positions[end]].offset - first.offset < kPieceBytes)
      ++end;
    const Line& last = lines_[positions[end - 1]];
    const InputFile& file = files_[first.file];
    const std::string text =
        blaming([&] { return file.read(first.offset, last.offset + last.length - first.offset); },
                "'", file.path(), "'");
    for (; place < end; ++place) {
      const Line& line = lines_[positions[place]];
      const auto contents = std::string_view(text).substr(line.offset - first.offset, line.length);
      blaming([&] { visitor(static_cast<int64_t>(place), contents); }, "'", file.path(), "', line ",
              line.number);
    }
  }
}

void Lines::visit_all(const Visitor& visitor) const {
  std::vector<int64_t> all(lines_.size());
  std::iota(all.begin(), all.end(), 0);
  visit(all, visitor);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

char separator_of(std::string_view row) {
  const auto has = [&](char c) { return row.find(c) != std::string_view::npos; };
  return has(';') ? ';' : has(',') ? ',' : '\t';
}

std::vector<std::string_view> split_fields(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  for (size_t start = 0; start <= line.size();) {
    const size_t end = std::min(line.find(separator, start), line.size());
    std::string_view field = trimmed(line.substr(start, end - start));
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"'))
      field = trimmed(field.substr(1, field.size() - 2));
    fields.push_back(field);
    start = end + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

std::vector<std::string_view> split_words(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trimmed(line); !line.empty(); line = trimmed(line.substr(words.back().size())))
    words.push_back(line.substr(0, line.find_first_of(kBlanks)));
  return words;
}

double parse_real(std::string_view text) {
  if (const auto number = parse<double>(text)) return *number;
  require(!text.empty(), "a value is missing");
  constexpr size_t kMostQuoted = 40;
  fail("'", text.substr(0, kMostQuoted),
       "' is not a number. The file can have no header, and numbers look like 1234.5");
}

int64_t parse_whole(std::string_view text) {
  if (const auto number = parse<int64_t>(text)) return *number;
  const double real = parse_real(text);
  require(real == std::trunc(real), "'", text, "' is not a whole number");
  require(std::abs(real) <= 0x1p53, "'", text, "' is too large");
  return static_cast<int64_t>(real);
}

}  // namespace mxrt::io
