#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/inline_vector.h"

namespace mxrt {

/// Chooses the exception class that a front end raises.
enum class ErrorKind : uint8_t { kGeneral, kValue, kIndex, kType, kNotImplemented };

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::kGeneral)
      : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

inline std::string to_text(std::string_view text) { return std::string(text); }
/// The shortest text that reads back as the same number, whatever the locale.
std::string to_text(double number);
template <std::integral T>
std::string to_text(T number) {
  if constexpr (std::same_as<T, bool>) {
    return number ? "True" : "False";
  } else {
    return std::to_string(number);
  }
}
/// Spelled as a Python tuple.
template <class T>
std::string to_text(const std::vector<T>& items);
template <class T, size_t kInline>
std::string to_text(const InlineVector<T, kInline>& items) {
  return to_text(std::vector<T>(items));
}
template <class T>
std::string to_text(const std::optional<T>& item) {
  return item ? to_text(*item) : "None";
}
template <class T>
std::string to_text(const std::vector<T>& items) {
  std::string text = "(";
  for (size_t i = 0; i < items.size(); ++i) text += (i > 0 ? ", " : "") + to_text(items[i]);
  return text + (items.size() == 1 ? ",)" : ")");
}

template <class... Parts>
std::string join_text(const Parts&... parts) {
  std::string text;
  ((text += to_text(parts)), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail_as(ErrorKind kind, const Parts&... parts) {
  throw Error(join_text(parts...), kind);
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  fail_as(ErrorKind::kGeneral, parts...);
}

/// Throws an Error made of `parts` unless the condition holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(parts...);
}

/// Runs `body`, and puts "who: " before the message of any Error that it throws.
template <class Body, class... Who>
auto blaming(const Body& body, const Who&... who) {
  try {
    return body();
  } catch (const Error& error) {
    fail_as(error.kind(), who..., ": ", error.what());
  }
}

}  // namespace mxrt
