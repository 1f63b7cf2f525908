#include "io/shared_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "base/error.h"

namespace mxrt::io {
namespace {

void check_system(bool succeeded) {
  if (!succeeded) fail("cannot share an array: ", std::generic_category().message(errno));
}

}  // namespace

int write_to_shared_memory(const NDArray& array) {
  const int descriptor = ::memfd_create("mxrt-array", MFD_CLOEXEC);
  check_system(descriptor >= 0);
  try {
    array.read([&](const std::byte* contents) {
      for (int64_t done = 0; done < array.bytes();) {
        const ssize_t written = ::write(descriptor, contents + done, array.bytes() - done);
        check_system(written >= 0 || errno == EINTR);
        done += std::max<ssize_t>(written, 0);
      }
    });
  } catch (...) {
    ::close(descriptor);
    throw;
  }
  return descriptor;
}

NDArray map_array(int descriptor, TensorType type) {
  const int64_t bytes = type.bytes();
  struct stat status{};
  check_system(::fstat(descriptor, &status) == 0);
  require(status.st_size == bytes, "the shared memory has ", status.st_size, " bytes, not ", bytes);
  void* const data =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0);
  check_system(data != MAP_FAILED);
  std::shared_ptr<void> mapping(data, [bytes](void* start) { ::munmap(start, bytes); });
  return {std::move(type), Context{DeviceType::kCpuShared}, static_cast<std::byte*>(data),
          std::move(mapping)};
}

}  // namespace mxrt::io
