#pragma once

// Calling an operator by its name, and arithmetic. mxnet/operators.h has a function for each.

#include <array>
#include <charconv>
#include <optional>

#include "mxnet/array.h"
#include "nnvm/c_api.h"

namespace mxnet {

/// An attribute's value. An empty list or optional leaves the attribute at its default.
class Attribute {
 public:
  // NOLINTBEGIN(google-explicit-constructor): values are written plainly, as in {"axis", 1}
  template <class T>
  Attribute(const T& value) : text_(spell(value)) {}
  template <class T>
  Attribute(const std::optional<T>& value) {
    if (value) text_ = spell(*value);
  }
  template <class T>
  Attribute(const std::vector<T>& values) {
    if (!values.empty()) text_ = spell(values);
  }
  // NOLINTEND(google-explicit-constructor)

  /// The value as the C ABI spells it, unless it is left at its default.
  const std::optional<std::string>& text() const { return text_; }

 private:
  static std::string spell(std::string_view text) { return std::string(text); }
  static std::string spell(Device device) {
    return (device.type == gpu().type ? "gpu(" : "cpu(") + std::to_string(device.id) + ")";
  }
  static std::string spell(DType dtype) {
    static constexpr std::array kNames{"float32", "float64", "float16", "uint8",
                                       "int32",   "int8",    "int64",   "bool"};
    return dtype == DType::kBfloat16 ? "bfloat16" : kNames.at(static_cast<size_t>(dtype));
  }
  template <class T>
    requires std::is_arithmetic_v<T>
  static std::string spell(T number) {
    std::array<char, 32> digits{};
    return {digits.data(),
            std::to_chars(digits.data(), digits.data() + digits.size(), +number).ptr};
  }
  template <class T>
  static std::string spell(const std::optional<T>& value) {
    return value ? spell(*value) : "None";
  }
  template <class T>
  static std::string spell(const std::vector<T>& values) {
    std::string text = "(";
    for (const T& value : values) text.append(spell(value)).push_back(',');
    return text + ')';
  }

  std::optional<std::string> text_;
};

/// An operator's attributes, as in `{{"axis", 1}, {"keepdims", true}}`.
using Attributes = std::vector<std::pair<std::string, Attribute>>;

/// Returns the operator's one output, or as `invoke<Arrays>` all of them. Inputs that hold no array
/// are left out. If `out` holds one, the result is written to it.
template <class Result = Array>
Result invoke(const std::string& name, Arrays inputs, const Attributes& attributes = {},
              const Array& out = {}) {
  OpHandle op = nullptr;
  check(NNGetOpHandle(name.c_str(), &op));
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : attributes) {
    if (!value.text()) continue;
    keys.push_back(key.c_str());
    values.push_back(value.text()->c_str());
  }
  std::erase_if(inputs, [](const Array& input) { return !input; });
  NDArrayHandle target = out.handle();
  NDArrayHandle* results = out ? &target : nullptr;
  int count = out ? 1 : 0;
  check(MXImperativeInvoke(op, static_cast<int>(inputs.size()), handles_of(inputs).data(), &count,
                           &results, static_cast<int>(keys.size()), keys.data(), values.data()));
  Arrays all = out ? Arrays{out} : adopt_all(results, static_cast<size_t>(count));
  if constexpr (std::is_same_v<Result, Arrays>) {
    return all;
  } else {
    if (count != 1) throw Error(name + " has several outputs. Call it with <Arrays>.");
    return all[0];
  }
}

/// A copy on that device.
inline Array copy_to(const Array& array, Device device) {
  return invoke("_copyto", {array}, {}, Array::uninitialized(array.shape(), array.dtype(), device));
}

// Two arrays broadcast as in NumPy. The assignments work in place.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MXNET_ARITHMETIC(sign, arrays, right, left)                                             \
  inline Array operator sign(const Array& a, const Array& b) { return invoke(arrays, {a, b}); } \
  inline Array operator sign(const Array& a, double b) {                                        \
    return invoke(right, {a}, {{"scalar", b}});                                                 \
  }                                                                                             \
  inline Array operator sign(double a, const Array& b) {                                        \
    return invoke(left, {b}, {{"scalar", a}});                                                  \
  }                                                                                             \
  inline Array& operator sign##=(Array & a, const Array & b) {                                  \
    return a = invoke(arrays, {a, b}, {}, a);                                                   \
  }                                                                                             \
  inline Array& operator sign##=(Array & a, double b) {                                         \
    return a = invoke(right, {a}, {{"scalar", b}}, a);                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)
MXNET_ARITHMETIC(+, "broadcast_add", "_plus_scalar", "_plus_scalar")
MXNET_ARITHMETIC(-, "broadcast_sub", "_minus_scalar", "_rminus_scalar")
MXNET_ARITHMETIC(*, "broadcast_mul", "_mul_scalar", "_mul_scalar")
MXNET_ARITHMETIC(/, "broadcast_div", "_div_scalar", "_rdiv_scalar")
#undef MXNET_ARITHMETIC

/// Negates each element.
inline Array operator-(const Array& a) { return invoke("negative", {a}); }

}  // namespace mxnet
