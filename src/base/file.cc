#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <filesystem>
#include <vector>

#include "base/calls.h"
#include "base/interrupt.h"

namespace mxrt {
namespace {

/// A signal breaks off a wait for a pipe. Only Ctrl-C is a reason to give up.
template <class Call>
size_t despite_signals(const Call& call) {
  while (true) {
    const ssize_t result = call();
    if (result >= 0) return result;
    check_system(errno == EINTR);
    stop_if_interrupted();
  }
}

}  // namespace

void check_system(bool succeeded) {
  if (succeeded) return;
  const int code = errno;
  throw SystemError(code, std::generic_category().message(code));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::string local_path(const std::string& name) {
  for (const std::string_view scheme : {"s3://", "hdfs://", "viewfs://", "http://", "https://"}) {
    require(!name.starts_with(scheme), "names that begin with ", scheme,
            " are not supported. Use a local copy, a mounted folder or a pipe.");
  }
  std::string path = name;
  if (name.starts_with("file:/")) {
    std::string_view rest = std::string_view(name).substr(name.find('/'));
    if (rest.starts_with("//")) {
      const std::string_view host = rest.substr(2, rest.find('/', 2) - 2);
      require(host.empty() || host == "localhost", "'", host,
              "' is in the place of a host. A local file is written as file:///folder/name");
      rest.remove_prefix(2 + host.size());
    }
    path.clear();
    for (const char* next = rest.begin(); next != rest.end();) {
      uint8_t byte = 0;
      const bool escaped = *next == '%' && rest.end() - next >= 3 &&
                           std::from_chars(next + 1, next + 3, byte, 16).ptr == next + 3;
      path += escaped ? static_cast<char>(byte) : *next;
      next += escaped ? 3 : 1;
    }
  }
  require(path.find('\0') == std::string::npos, "a file name cannot hold a null character");
  return path;
}

Descriptor open_file(const std::string& path, int flags) {
  constexpr mode_t kMode = 0666;
  const CallScope outside(false);
  return Descriptor(static_cast<int>(
      despite_signals([&] { return ::open(path.c_str(), flags | O_CLOEXEC, kMode); })));
}

Descriptor scratch_file() {
  std::error_code no_folder;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(no_folder);
  Descriptor file(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (!file) file = Descriptor(::memfd_create("mxrt-scratch", MFD_CLOEXEC));
  check_system(bool(file));
  return file;
}

size_t read_some(int descriptor, void* target, size_t most) {
  return despite_signals([&] { return ::read(descriptor, target, most); });
}

void write_all(int descriptor, const void* data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    if (done > 0) stop_if_interrupted();
    done += despite_signals(
        [&] { return ::write(descriptor, static_cast<const char*>(data) + done, bytes - done); });
  }
}

void copy_rest(int from, int to) {
  const CallScope outside(false);
  std::vector<char> chunk(size_t{1} << 20);
  while (const size_t bytes = read_some(from, chunk.data(), chunk.size()))
    write_all(to, chunk.data(), bytes);
}

}  // namespace mxrt
