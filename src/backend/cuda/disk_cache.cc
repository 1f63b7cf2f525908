#include "backend/cuda/disk_cache.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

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

}  // namespace

// An entry is a line with the image's digest, the key, a zero byte and the image.

std::optional<std::string> read_cached(const std::string& key) {
  if (folder().empty()) return std::nullopt;
  std::ifstream file(folder() / digest(key), std::ios::binary);
  std::string stored_digest;
  std::string stored_key;
  std::ostringstream image;
  std::getline(file, stored_digest);
  std::getline(file, stored_key, '\0');
  image << file.rdbuf();
  if (stored_key != key || stored_digest != digest(image.view())) return std::nullopt;
  return std::move(image).str();
}

void write_cached(const std::string& key, const std::string& image) {
  if (folder().empty()) return;
  std::error_code ignored;
  fs::create_directories(folder(), ignored);
  const fs::path draft = folder() / join_text("draft-", std::random_device()());
  std::ofstream file(draft, std::ios::binary);
  file << digest(image) << '\n' << key << '\0' << image;
  file.close();
  if (file) fs::rename(draft, folder() / digest(key), ignored);
  fs::remove(draft, ignored);
}

}  // namespace mxrt::cuda
