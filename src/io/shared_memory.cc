#include "io/shared_memory.h"

namespace mxrt::io {

Descriptor write_to_shared_memory(const NDArray& array) {
  Descriptor file = new_shared_file();
  array.read([&](const std::byte* contents) { write_all(file.get(), contents, array.bytes()); });
  return file;
}

SharedPlace locate_array(const NDArray& array) { return locate_shared(array.expose()); }

NDArray map_array(int descriptor, int64_t offset, TensorType type) {
  const SharedBytes memory = map_shared(descriptor, offset, type.bytes());
  return {std::move(type), Context{DeviceType::kCpuShared}, memory.get(), memory};
}

}  // namespace mxrt::io
