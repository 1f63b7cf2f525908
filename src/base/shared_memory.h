#pragma once

// Memory that a forked child shares, and that any process can map from a descriptor. It has no
// name, so /dev/shm does not limit it and a crash leaves none behind.

#include <memory>

#include "base/file.h"

namespace mxrt {

/// Each of these pointers keeps its memory mapped.
using SharedBytes = std::shared_ptr<std::byte>;

SharedBytes allocate_shared(int64_t bytes);
/// A file in memory, empty so far.
Descriptor new_shared_file();
/// Part of such a file. The descriptor stays the caller's.
SharedBytes map_shared(int descriptor, int64_t offset, int64_t bytes);

struct SharedPlace {
  Descriptor file;
  int64_t offset;
};

/// Where another process finds an address that is inside memory from above.
SharedPlace locate_shared(const std::byte* address);

}  // namespace mxrt
