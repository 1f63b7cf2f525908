#include "base/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>

#include "base/fork.h"

namespace mxrt {
namespace {

/// Up to this size, blocks are cut from a common segment, since a process has only some 65,000
/// mappings. No block is used twice: another process may still have it.
constexpr int64_t kLargestSlot = int64_t{64} << 10;
constexpr int64_t kSmallestSlot = 64;
constexpr int64_t kSlotsInSegment = 64;

/// A copy of a descriptor that leaves the program enough of its own, and the low numbers that
/// `select` needs. There is none if the hard limit has no room.
Descriptor kept_copy(int descriptor) {
  rlimit limit{};
  check_system(::getrlimit(RLIMIT_NOFILE, &limit) == 0);
  Descriptor copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (copy && std::cmp_less(copy.get(), std::min<rlim_t>(limit.rlim_cur, FD_SETSIZE) / 4))
    return copy;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const auto lowest = static_cast<int>(std::min<rlim_t>(limit.rlim_max / 2, FD_SETSIZE));
  return Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, lowest));
}

/// A whole file, mapped.
struct Segment {
  Segment(int descriptor, int64_t size, int flags);
  ~Segment();
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  Descriptor file;
  int64_t bytes;
  std::byte* start;
};

struct Slots {
  std::shared_ptr<Segment> segment;
  int64_t used = 0;
  /// A forked child must not hand out the slots that its parent will.
  pid_t owner = 0;
};

struct Registry {
  std::mutex& mutex = new_fork_safe_mutex();
  std::map<const std::byte*, const Segment*> by_start;
  std::map<int64_t, Slots> by_slot_size;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

Segment::Segment(int descriptor, int64_t size, int flags)
    : file(kept_copy(descriptor)),
      bytes(size),
      start(static_cast<std::byte*>(
          ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, descriptor, 0))) {
  check_system(start != MAP_FAILED);
  const std::lock_guard lock(registry().mutex);
  registry().by_start[start] = this;
}

Segment::~Segment() {
  {
    const std::lock_guard lock(registry().mutex);
    registry().by_start.erase(start);
  }
  ::munmap(start, bytes);
}

std::shared_ptr<Segment> new_segment(const char* label, int64_t bytes) {
  // The kernel grants any size, and kills the process when it runs out.
  struct sysinfo machine{};
  check_system(::sysinfo(&machine) == 0);
  require(std::cmp_less(bytes / machine.mem_unit, machine.totalram + machine.totalswap),
          "out of memory on the CPU");
  const Descriptor file(::memfd_create(label, MFD_CLOEXEC));
  check_system(file && ::ftruncate(file.get(), bytes) == 0);
  return std::make_shared<Segment>(file.get(), bytes, 0);
}

SharedBytes take_slot(int64_t size) {
  std::shared_ptr<Segment> spare;  // is made and dropped outside the lock
  while (true) {
    {
      const std::lock_guard lock(registry().mutex);
      Slots& slots = registry().by_slot_size[size];
      if (spare) {
        std::swap(slots.segment, spare);
        slots.used = 0;
        slots.owner = ::getpid();
      }
      if (slots.owner == ::getpid() && slots.used < kSlotsInSegment)
        return {slots.segment, slots.segment->start + size * slots.used++};
    }
    spare = new_segment("mxrt-slots", size * kSlotsInSegment);
  }
}

}  // namespace

SharedBytes allocate_shared(int64_t bytes) {
  const auto allocate = [&]() -> SharedBytes {
    if (bytes <= kLargestSlot)
      return take_slot(std::bit_ceil(static_cast<uint64_t>(std::max(bytes, kSmallestSlot))));
    const auto segment = new_segment("mxrt-array", bytes);
    return {segment, segment->start};
  };
  return blaming(allocate, "could not allocate ", bytes, " bytes of shared memory");
}

Descriptor new_shared_file() {
  Descriptor file(::memfd_create("mxrt-array", MFD_CLOEXEC));
  check_system(bool(file));
  return file;
}

SharedBytes map_shared(int descriptor, int64_t offset, int64_t bytes) {
  struct stat status{};
  check_system(::fstat(descriptor, &status) == 0);
  require(offset >= 0 && bytes <= status.st_size - offset, "the shared memory has ", status.st_size,
          " bytes, which leaves no room for ", bytes, " at byte ", offset);
  const int flags = bytes == status.st_size ? MAP_POPULATE : 0;
  const auto segment = std::make_shared<Segment>(descriptor, status.st_size, flags);
  return {segment, segment->start + offset};
}

SharedPlace locate_shared(const std::byte* address) {
  const std::lock_guard lock(registry().mutex);
  const auto after = registry().by_start.upper_bound(address);
  const Segment* segment =
      after == registry().by_start.begin() ? nullptr : std::prev(after)->second;
  require(segment != nullptr && address < segment->start + segment->bytes,
          "the array is not in shared memory");
  Descriptor file(::fcntl(segment->file.get(), F_DUPFD_CLOEXEC, 0));
  require(bool(file), "too many cpu_shared arrays are alive to send this one, since each takes a ",
          "file descriptor. Drop some, or raise the limit with 'ulimit -n'.");
  return {std::move(file), address - segment->start};
}

}  // namespace mxrt
