#include "io/mistakes.h"

#include "base/error.h"

namespace mxrt::io {

char first_character(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos ? '\0' : text[first];
}

void refuse_lookalike(std::string_view start) {
  require(!start.empty(), "it is empty");
  require(!start.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer, not the file itself. Fetch that with 'git lfs pull'.");
  require(first_character(start) != '<',
          "it is an HTML page, probably from a download that failed. Download the raw file.");
  require(!start.starts_with("PK\x03\x04"), "it is a zip archive. Unpack it first.");
  require(!start.starts_with("\x1F\x8B"), "it is compressed with gzip. Unpack it first.");
  require(!start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF"),
          "it is UTF-16 text. Save it as UTF-8.");
}

}  // namespace mxrt::io
