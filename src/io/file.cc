#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>

#include "base/error.h"

namespace mxrt::io {
namespace {

namespace fs = std::filesystem;

void check_system(bool succeeded) {
  if (!succeeded) fail(std::generic_category().message(errno));
}

void check_name(const std::string& path) {
  require(path.find('\0') == std::string::npos, "a file name cannot hold a null character");
}

File open_file(const fs::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  check_system(file != nullptr);
  return file;
}

/// Unlike `canonical`, this also follows a link to a file that is yet to be made.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  fail(std::generic_category().message(ELOOP));
}

void fill(std::FILE* file, const std::function<void(const Sink&)>& produce) {
  produce([&](const void* data, size_t bytes) {
    check_system(bytes == 0 || std::fwrite(data, 1, bytes, file) == bytes);
  });
  check_system(std::fflush(file) == 0);
}

/// Makes a rename last through a power cut. Some file systems cannot, and the save still stands.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open((folder / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

Source Source::open(const std::string& path) {
  check_name(path);
  struct stat status{};
  check_system(::stat(path.c_str(), &status) == 0);
  require(!S_ISDIR(status.st_mode), "it is a folder, not a file");
  require(S_ISREG(status.st_mode), "it is not a regular file");
  Source source;
  source.file_ = open_file(path, "rbe");
  // A save may have replaced the file since the first look.
  check_system(::fstat(fileno(source.file_.get()), &status) == 0);
  source.size_ = status.st_size;
  return source;
}

Source Source::over(std::string_view bytes) {
  Source source;
  source.bytes_ = bytes;
  source.size_ = bytes.size();
  return source;
}

void Source::expect(uint64_t count, uint64_t item_bytes, std::string_view what) const {
  require(count <= remaining() / item_bytes, "it is cut short or damaged: it ends after ", size_,
          " bytes, which leaves no room for ", what, " at byte ", position_);
}

void Source::read(void* target, uint64_t bytes, std::string_view what) {
  expect(bytes, 1, what);
  if (bytes == 0) return;
  if (!file_) {
    std::memcpy(target, bytes_.data() + position_, bytes);
  } else if (std::fread(target, 1, bytes, file_.get()) != bytes) {
    check_system(std::ferror(file_.get()) == 0);
    fail("it became shorter while it was being read");
  }
  position_ += bytes;
}

std::string Source::read_text(uint64_t bytes, std::string_view what) {
  expect(bytes, 1, what);
  std::string text(bytes, '\0');
  read(text.data(), bytes, what);
  return text;
}

void replace_file(const std::string& path, const std::function<void(const Sink&)>& produce) {
  check_name(path);
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    // A rename would put a plain file in the place of a pipe or a device.
    fill(open_file(path, "wbe").get(), produce);
    return;
  }
  if (exists) check_system(::access(path.c_str(), W_OK) == 0);

  const fs::path target = follow_links(path);
  std::random_device random;
  const fs::path temporary = target.parent_path() / join_text(".mxrt-", random(), random(), ".tmp");
  const File file = open_file(temporary, "wbxe");
  try {
    if (exists) check_system(::fchmod(fileno(file.get()), old.st_mode & ALLPERMS) == 0);
    fill(file.get(), produce);
    check_system(::fsync(fileno(file.get())) == 0);
    check_system(std::rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
  sync_folder(target.parent_path());
}

}  // namespace mxrt::io
