#include "backend/cuda/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/error.h"

namespace mxrt::cuda {
namespace {

namespace fs = std::filesystem;

std::string digest(std::string_view bytes) { return to_text(std::hash<std::string_view>()(bytes)); }

/// Empty if there is to be no cache.
fs::path folder() {
  if (const char* chosen = std::getenv("MXRT_KERNEL_CACHE")) return chosen;
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches != '\0')
    return fs::path(caches) / "mxrt/kernels";
  if (const char* home = std::getenv("HOME")) return fs::path(home) / ".cache/mxrt/kernels";
  return {};
}

std::string entry_of(const std::string& key, const std::string& image) {
  return digest(image) + '\n' + key + '\0' + image;
}

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// An entry is code that the GPU will run, so nobody else may have been able to write it.
std::string read_own_file(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const File file(::fdopen(descriptor, "rb"), std::fclose);
  struct stat status{};
  if (!file || ::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return {};
  std::string bytes(status.st_size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  return bytes;
}

int64_t size_limit() {
  const char* given = std::getenv("MXRT_KERNEL_CACHE_BYTES");
  const int64_t bytes = given != nullptr ? std::strtoll(given, nullptr, 10) : 0;
  return bytes > 0 ? bytes : int64_t{256} << 20;
}

/// The folder may be one that holds other files too.
bool is_entry(const fs::path& path) {
  const std::string entry = read_own_file(path);
  const size_t start = entry.find('\n') + 1;
  return path.filename() == digest(entry.substr(start, entry.find('\0') - start));
}

/// Removes the entries that were used longest ago, until the rest take no more than `bytes`.
void prune(int64_t bytes) {
  std::error_code ignored;
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> files;
  for (fs::directory_iterator file(folder(), ignored), end; file != end; file.increment(ignored)) {
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    if (!std::ranges::all_of(file->path().filename().string(), is_digit)) continue;
    const auto size = static_cast<int64_t>(file->file_size(ignored));
    if (!ignored) files.emplace_back(file->last_write_time(ignored), size, file->path());
  }
  std::ranges::sort(files, std::greater());
  for (const auto& [time, size, path] : files) {
    bytes -= size;
    if (bytes < 0 && is_entry(path)) fs::remove(path, ignored);
  }
}

/// The folder is looked through at the first write, and then each time that its room is used up.
void make_room(int64_t bytes) {
  static std::atomic<int64_t> room = 0;
  if (room.fetch_sub(bytes) >= bytes) return;
  room = size_limit() / 8;
  prune(size_limit() - size_limit() / 8 - bytes);
}

}  // namespace

// An entry is a line with the image's digest, the key, a zero byte and the image.

std::optional<std::string> read_cached(const std::string& key) {
  if (folder().empty()) return std::nullopt;
  const fs::path path = folder() / digest(key);
  const std::string entry = read_own_file(path);
  std::string image = entry.substr(entry.find('\0') + 1);
  if (entry != entry_of(key, image)) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return image;
}

void write_cached(const std::string& key, const std::string& image) {
  if (folder().empty()) return;
  std::error_code ignored;
  if (fs::create_directories(folder(), ignored))
    fs::permissions(folder(), fs::perms::owner_all, ignored);
  std::string draft = folder() / "draft-XXXXXX";
  const File file(::fdopen(::mkostemp(draft.data(), O_CLOEXEC), "wb"), std::fclose);
  if (!file) return;
  const std::string entry = entry_of(key, image);
  make_room(std::ssize(entry));
  if (std::fwrite(entry.data(), entry.size(), 1, file.get()) == 1 && std::fflush(file.get()) == 0)
    fs::rename(draft, folder() / digest(key), ignored);
  fs::remove(draft, ignored);
}

}  // namespace mxrt::cuda
