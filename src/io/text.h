#pragma once

// Files that hold a sample on each line.

#include <functional>
#include <span>

#include "io/input_file.h"

namespace mxrt::io {

/// Finds the lines of UTF-8 files that are neither blank nor comments, and reads them on demand.
class Lines {
 public:
  using Visitor = std::function<void(int64_t place, std::string_view line)>;

  /// What a line of nothing but separators is. In a table it is a sample whose values are missing,
  /// unless a spreadsheet has padded the end with it.
  enum class EmptyRows : uint8_t { kBlank, kErrorBeforeEnd, kError };

  explicit Lines(std::vector<InputFile> files, EmptyRows empty_rows = EmptyRows::kBlank);

  int64_t size() const { return std::ssize(lines_); }
  /// The positions of the lines that follow a skipped one, apart from the first of each file.
  std::vector<int64_t> gaps() const;
  /// Visits those lines, each with its place in `positions`. An error gets file and line added.
  void visit(std::span<const int64_t> positions, const Visitor& visitor) const;
  void visit_all(const Visitor& visitor) const;

 private:
  struct Line {
    uint64_t offset;
    int64_t number;
    uint32_t length;
    uint32_t file;
  };

  void find_lines(uint32_t file, EmptyRows empty_rows);

  std::vector<InputFile> files_;
  std::vector<Line> lines_;
};

std::string_view trimmed(std::string_view text);
/// A semicolon rules the comma out, which is then a decimal mark and gets its own message.
char separator_of(std::string_view row);
/// The pieces between separators, without the blanks or double quotes around each. Separators at
/// the end of the line, as spreadsheets leave them, add none.
std::vector<std::string_view> split_fields(std::string_view line, char separator);
/// The pieces between runs of blanks.
std::vector<std::string_view> split_words(std::string_view line);

/// These two throw, quoting the text, unless all of it is such a number.
double parse_real(std::string_view text);
int64_t parse_whole(std::string_view text);

}  // namespace mxrt::io
