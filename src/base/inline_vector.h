#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <utility>
#include <vector>

namespace mxrt {

namespace detail {
/// Lends its bytes once, and then uses the heap. Ending a monotonic_buffer_resource instead took a
/// twentieth of an eager call.
template <size_t kBytes>
class InlineBuffer : public std::pmr::memory_resource {
 public:
  InlineBuffer() {}  // NOLINT(modernize-use-equals-default): leaves the bytes uninitialised
  InlineBuffer(const InlineBuffer&) = delete;
  InlineBuffer& operator=(const InlineBuffer&) = delete;

 private:
  void* do_allocate(size_t bytes, size_t /*alignment*/) final {
    return bytes <= kBytes && !std::exchange(lent_, true) ? bytes_.data() : ::operator new(bytes);
  }
  void do_deallocate(void* data, size_t /*bytes*/, size_t /*alignment*/) final {
    if (data != bytes_.data()) ::operator delete(data);
  }
  bool do_is_equal(const memory_resource& other) const noexcept final { return this == &other; }

  bool lent_ = false;
  alignas(std::max_align_t) std::array<std::byte, kBytes> bytes_;
};
}  // namespace detail

/// A local vector that stays off the heap while it is short, for the path that every call takes.
template <class T, size_t kInline = 16>
class InlineVector : private detail::InlineBuffer<kInline * sizeof(T)>, public std::pmr::vector<T> {
 public:
  InlineVector() : std::pmr::vector<T>(static_cast<std::pmr::memory_resource*>(this)) {
    this->reserve(kInline);
  }
};

}  // namespace mxrt
