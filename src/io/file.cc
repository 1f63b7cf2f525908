#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/calls.h"

namespace mxrt::io {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{64} << 10;

}  // namespace

OpenedFile open_to_read(const std::string& name) {
  OpenedFile file{open_file(local_path(name), O_RDONLY), std::nullopt};
  struct stat status{};
  check_system(::fstat(file.descriptor.get(), &status) == 0);
  require(!S_ISDIR(status.st_mode), "it is a folder, not a file");
  require(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode), "it is neither a file nor a pipe");
  if (S_ISREG(status.st_mode)) file.size = status.st_size;
  return file;
}

Source Source::open(const std::string& name) {
  Source source;
  source.file_ = open_to_read(name);
  return source;
}

Source Source::over(std::string_view bytes) {
  Source source;
  source.given_ = bytes;
  source.file_.size = bytes.size();
  return source;
}

std::string_view Source::ahead(uint64_t bytes) {
  if (!file_.descriptor) return given_.substr(position_);
  if (buffer_start_ + buffer_.size() - position_ < bytes) {
    buffer_.erase(0, position_ - buffer_start_);
    buffer_start_ = position_;
    const CallScope outside_for_pipe(file_.size && is_inside_call());
    // It grows with what arrives, since a pipe cannot vouch for a size in its header.
    for (size_t got = 1; got > 0 && buffer_.size() < bytes;) {
      const size_t had = buffer_.size();
      buffer_.resize(had + kChunkBytes);
      got = read_some(file_.descriptor.get(), &buffer_[had], kChunkBytes);
      buffer_.resize(had + got);
    }
  }
  return std::string_view(buffer_).substr(position_ - buffer_start_);
}

uint64_t Source::remaining(uint64_t most) {
  return std::min(most, file_.size ? *file_.size - position_ : ahead(most).size());
}

std::string_view Source::peek(uint64_t most) { return ahead(most).substr(0, most); }

void Source::expect(uint64_t count, uint64_t item_bytes, std::string_view what) {
  const uint64_t left = remaining(std::min(count, UINT64_MAX / item_bytes) * item_bytes);
  require(count <= left / item_bytes, "it is cut short or damaged: it ends after ",
          position_ + left, " bytes, which leaves no room for ", what, " at byte ", position_);
}

void Source::read(void* target, uint64_t bytes, std::string_view what) {
  expect(bytes, 1, what);
  auto* const into = static_cast<char*>(target);
  uint64_t done = ahead(std::min(bytes, kChunkBytes)).copy(into, bytes);
  position_ += bytes;
  if (done == bytes) return;
  // The rest of a large array goes straight to its place.
  buffer_.clear();
  buffer_start_ = position_;
  while (done < bytes) {
    const size_t got = read_some(file_.descriptor.get(), into + done, bytes - done);
    require(got > 0, "it became shorter while it was being read");
    done += got;
  }
}

std::string Source::read_text(uint64_t bytes, std::string_view what) {
  expect(bytes, 1, what);
  std::string text(bytes, '\0');
  read(text.data(), bytes, what);
  return text;
}

}  // namespace mxrt::io
