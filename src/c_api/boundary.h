#pragma once

// What every function of the C ABI does at its edge: check pointers, and turn exceptions into -1.

#include <cxxabi.h>

#include <initializer_list>
#include <map>
#include <span>
#include <utility>

#include "base/error.h"

namespace mxrt::c {

/// A function's name, and those of its parameters that must not be null.
struct Entry {
  struct Pointer {
    template <class T>
    Pointer(T* pointer) : is_null(pointer == nullptr) {}  // NOLINT(google-explicit-constructor)
    bool is_null;
  };

  void check() const;

  const char* function;
  const char* names;  // with commas between
  std::initializer_list<Pointer> pointers;
};

#define NEEDS_AS(function, ...) (::mxrt::c::Entry{function, #__VA_ARGS__, {__VA_ARGS__}})
#define NEEDS(...) NEEDS_AS(__func__, __VA_ARGS__)

/// Makes the exception that is being handled the thread's last error, and returns -1.
int report(const char* function) noexcept;

template <class Body>
int guard(const Entry& entry, const Body& body) {
  try {
    entry.check();
    body();
    return 0;
  } catch (const abi::__forced_unwind&) {
    throw;  // a cancelled thread must be let go
  } catch (...) {
    return report(entry.function);
  }
}

/// The object behind a handle that is not null.
template <class T>
T& behind(void* handle) {
  return *static_cast<T*>(handle);
}

template <class T>
int release(void* handle) noexcept {
  delete static_cast<T*>(handle);
  return 0;
}

/// A caller's list. It may be null if it is empty.
template <class T>
std::span<T> items(T* first, int64_t count, std::string_view name) {
  require(count >= 0, "the count of ", name, " is ", count);
  require(first != nullptr || count == 0, name, " is null");
  return {first, static_cast<size_t>(count)};
}

/// The same for a list of pointers, none of which may be null.
template <class T>
std::span<T> present_items(T* first, int64_t count, std::string_view name) {
  const std::span<T> all = items(first, count, name);
  for (size_t i = 0; i < all.size(); ++i) require(all[i] != nullptr, name, "[", i, "] is null");
  return all;
}

std::vector<std::string> texts(const char* const* first, int64_t count, std::string_view name);

using Settings = std::map<std::string, std::string>;
/// Of a repeated key, the last value counts.
Settings settings(int64_t count, const char* const* keys, const char* const* values);

/// Throws if the number does not fit.
template <class To, class From>
To narrowed(From number) {
  require(std::in_range<To>(number), number, " does not fit this function's integers");
  return static_cast<To>(number);
}

/// Keeps a list for a caller. Each function has a thread_local one of its own.
template <class T>
class Lent {
 public:
  template <class Range>
  T* keep(const Range& range) {
    items_.clear();
    for (const auto& item : range) {
      if constexpr (std::is_integral_v<T>) {
        items_.push_back(narrowed<T>(item));
      } else {
        items_.push_back(item);
      }
    }
    return items_.data();
  }

 private:
  std::vector<T> items_;
};

/// The same for strings.
class LentTexts {
 public:
  const char** keep(std::vector<std::string> all);
  void lend(std::vector<std::string> all, uint32_t* count, const char*** first) {
    *count = narrowed<uint32_t>(all.size());
    *first = keep(std::move(all));
  }
  const char* keep_one(std::string text) { return keep({std::move(text)})[0]; }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

}  // namespace mxrt::c
