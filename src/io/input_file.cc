#include "io/input_file.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"

namespace mxrt::io {

namespace fs = std::filesystem;

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  blaming(
      [&] {
        OpenedFile opened = open_to_read(path_);
        if (opened.size) {
          file_ = std::move(opened.descriptor);
        } else {
          file_ = scratch_file();
          copy_rest(opened.descriptor.get(), file_.get());
        }
        size_ = ::lseek(file_.get(), 0, SEEK_END);
      },
      "cannot read '", path_, "'");
}

void InputFile::read(uint64_t offset, uint64_t bytes, void* target) const {
  for (uint64_t done = 0; done < bytes;) {
    const ssize_t got = ::pread(file_.get(), static_cast<char*>(target) + done, bytes - done,
                                static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    check_system(got >= 0);
    require(got > 0, "the file is cut short: it ends before byte ", offset + bytes);
    done += got;
  }
}

std::string InputFile::read(uint64_t offset, uint64_t bytes) const {
  std::string text(bytes, '\0');
  read(offset, bytes, text.data());
  return text;
}

std::vector<InputFile> open_all(const std::string& paths) {
  std::vector<InputFile> files;
  std::error_code missing;
  const bool is_one_path = fs::exists(local_path(paths), missing);
  for (size_t start = 0; start <= paths.size();) {
    const size_t end = std::min(is_one_path ? paths.size() : paths.find(';', start), paths.size());
    const std::string path = paths.substr(start, end - start);
    start = end + 1;
    std::error_code not_a_folder;
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(local_path(path), not_a_folder)) {
      if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
        names.push_back(entry.path());
    }
    if (names.empty()) names.push_back(path);
    std::sort(names.begin(), names.end());
    for (const std::string& name : names) files.emplace_back(name);
  }
  return files;
}

}  // namespace mxrt::io
