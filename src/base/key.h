#pragma once

// Cache keys are byte strings. Different sequences of values never give the same one.

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/inline_vector.h"

namespace mxrt {

template <class T>
  requires std::is_scalar_v<T>
void append_key(std::string& key, T value) {
  key.append(reinterpret_cast<const char*>(&value),
             sizeof(T));  // NOLINT(bugprone-sizeof-expression)
}

inline void append_key(std::string& key, const std::string& text) {
  append_key(key, text.size());
  key += text;
}

template <class T, size_t kInline>
void append_key(std::string& key, const InlineVector<T, kInline>& items) {
  append_key(key, items.size());
  for (const T item : items) append_key(key, item);
}

template <class T>
void append_key(std::string& key, const std::vector<T>& items);

template <class T>
void append_key(std::string& key, const std::optional<T>& item) {
  append_key(key, item.has_value());
  if (item) append_key(key, *item);
}

template <class T>
void append_key(std::string& key, const std::vector<T>& items) {
  append_key(key, items.size());
  for (const T& item : items) append_key(key, item);
}

inline void mix_hash(size_t& hash, size_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15 + (hash >> 29);
}

}  // namespace mxrt
