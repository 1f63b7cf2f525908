#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <vector>

namespace mxrt {

namespace detail {
template <size_t kBytes>
struct InlineBuffer {
  InlineBuffer() {}  // NOLINT(modernize-use-equals-default): leaves the bytes uninitialised
  alignas(std::max_align_t) std::array<std::byte, kBytes> bytes;
  std::pmr::monotonic_buffer_resource resource{bytes.data(), kBytes};
};
}  // namespace detail

/// A local vector that stays off the heap while it is short, for the path that every call takes.
template <class T, size_t kInline = 16>
class InlineVector : private detail::InlineBuffer<kInline * sizeof(T)>, public std::pmr::vector<T> {
 public:
  InlineVector() : std::pmr::vector<T>(&this->resource) { this->reserve(kInline); }
};

}  // namespace mxrt
