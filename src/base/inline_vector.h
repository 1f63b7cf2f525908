#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

namespace mxrt {

/// A std::vector of plain values that stays off the heap while it is short. Shapes and lists of
/// operands are such, and allocating them would be half the cost of compiling a graph. Unlike a
/// std::vector's, its elements may move when it does.
template <class T, size_t kInline = 16>
class InlineVector {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard library looks for these
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;
  // NOLINTEND(readability-identifier-naming)

  InlineVector() {}  // NOLINT(modernize-use-equals-default): leaves the room uninitialised
  explicit InlineVector(size_t count) { resize(count); }
  InlineVector(size_t count, T value) { resize(count, value); }
  template <std::forward_iterator Iterator>
  InlineVector(const Iterator& first, const Iterator& last) {
    assign(first, last);
  }
  InlineVector(std::initializer_list<T> items) : InlineVector(items.begin(), items.end()) {}
  InlineVector(const InlineVector& other) { *this = other; }
  InlineVector(InlineVector&& other) noexcept { *this = std::move(other); }
  ~InlineVector() {
    if (is_on_heap()) ::operator delete(static_cast<void*>(data_));
  }

  InlineVector& operator=(const InlineVector& other) {
    if (this == &other) return *this;
    if (is_on_heap() || other.is_on_heap()) {
      assign(other.begin(), other.end());
    } else {
      copy_room(other);
      size_ = other.size_;
    }
    return *this;
  }
  InlineVector& operator=(InlineVector&& other) noexcept {
    if (this == &other) return *this;
    if (is_on_heap()) ::operator delete(static_cast<void*>(data_));
    copy_room(other);
    data_ = other.is_on_heap() ? other.data_ : own_room();
    size_ = other.size_;
    capacity_ = other.capacity_;
    other.data_ = other.own_room();
    other.size_ = 0;
    other.capacity_ = kInline;
    return *this;
  }
  /// For libraries that take one.
  operator std::vector<T>() const { return {begin(), end()}; }  // NOLINT(*-explicit-constructor)

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  const T& at(size_t index) const {
    if (index >= size_) throw std::out_of_range("an index is past the end of a list");
    return data_[index];
  }
  T& at(size_t index) { return const_cast<T&>(std::as_const(*this).at(index)); }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(size_t count) {
    if (count > capacity_) grow(count);
  }
  void resize(size_t count, T value = T()) {
    reserve(count);
    if (count > size_) std::uninitialized_fill(end(), data_ + count, value);
    size_ = count;
  }
  void clear() { size_ = 0; }
  void assign(size_t count, T value) { *this = InlineVector(count, value); }
  template <std::forward_iterator Iterator>
  void assign(const Iterator& first, const Iterator& last) {
    const size_t count = std::distance(first, last);
    reserve(count);
    std::uninitialized_copy(first, last, data_);
    size_ = count;
  }
  void push_back(T value) {
    reserve(size_ + 1);
    std::construct_at(data_ + size_++, value);
  }
  T& emplace_back(auto&&... parts) {
    push_back(T(std::forward<decltype(parts)>(parts)...));
    return back();
  }
  void pop_back() { --size_; }

  T* insert(const T* place, T value) { return insert(place, 1, value); }
  T* insert(const T* place, size_t count, T value) {
    const size_t index = place - data_;
    reserve(size_ + count);
    shift(data_ + index, data_ + index + count);
    std::uninitialized_fill_n(data_ + index, count, value);
    return data_ + index;
  }
  template <std::forward_iterator Iterator>
  T* insert(const T* place, Iterator first, Iterator last) {
    T* const gap = insert(place, std::distance(first, last), T());
    std::copy(first, last, gap);
    return gap;
  }
  T* insert(const T* place, std::initializer_list<T> items) {
    return insert(place, items.begin(), items.end());
  }
  T* erase(T* place) { return erase(place, place + 1); }
  T* erase(T* first, const T* last) {
    shift(last, first);
    return first;
  }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend auto operator<=>(const InlineVector& a, const InlineVector& b) {
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
  }
  friend size_t erase_if(InlineVector& items, const auto& predicate) {
    const size_t before = items.size();
    items.erase(std::remove_if(items.begin(), items.end(), predicate), items.end());
    return before - items.size();
  }
  friend size_t erase(InlineVector& items, T value) {
    return erase_if(items, [&](const T& item) { return item == value; });
  }

 private:
  static_assert(std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>);
  static constexpr size_t kItemBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  T* own_room() { return reinterpret_cast<T*>(room_.data()); }
  bool is_on_heap() const { return capacity_ > kInline; }

  /// All of it, used or not, which takes no loop and no call.
  void copy_room(const InlineVector& other) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
    room_ = other.room_;
#pragma GCC diagnostic pop
  }
  /// Moves the elements from `from` on so that they begin at `to`.
  void shift(const T* from, T* to) {
    std::memmove(static_cast<void*>(to), static_cast<const void*>(from),
                 (end() - from) * kItemBytes);
    size_ += to - from;
  }
  [[gnu::noinline]] void grow(size_t count) {
    count = std::max(count, 2 * capacity_);
    T* const larger = std::allocator<T>().allocate(count);
    std::uninitialized_copy(begin(), end(), larger);
    if (is_on_heap()) ::operator delete(static_cast<void*>(data_));
    data_ = larger;
    capacity_ = count;
  }

  T* data_ = own_room();
  size_t size_ = 0;
  size_t capacity_ = kInline;
  alignas(T) std::array<std::byte, kInline * kItemBytes> room_;
};

}  // namespace mxrt
