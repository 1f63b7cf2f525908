#include "ops/attribute.h"

#include <strings.h>

#include <charconv>
#include <cmath>

namespace mxrt::ops {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlank);
  return first == std::string_view::npos
             ? ""
             : text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (std::is_integral_v<T> && text.ends_with('L')) text.remove_suffix(1);  // Python 2's long
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

/// Text that spells no other value stays a string.
Attribute parse_item(std::string_view spaced) {
  std::string text(trimmed(spaced));
  if (text == "None") return {};
  if (strcasecmp(text.c_str(), "true") == 0) return true;
  if (strcasecmp(text.c_str(), "false") == 0) return false;
  if (const auto real = parse_number<double>(text); real == 0.0 && std::signbit(*real))
    return *real;
  if (const auto whole = parse_number<int64_t>(text)) return *whole;
  if (const auto real = parse_number<double>(text)) return *real;
  return text;
}

Attribute parse(std::string_view spaced) {
  const std::string_view text = trimmed(spaced);
  if (!(text.starts_with('(') && text.ends_with(')')) &&
      !(text.starts_with('[') && text.ends_with(']'))) {
    return parse_item(text);
  }
  OptionalInts wholes;
  std::vector<double> reals;
  size_t count = 0;
  for (std::string_view rest = trimmed(text.substr(1, text.size() - 2)); !rest.empty(); ++count) {
    const size_t comma = std::min(rest.find(','), rest.size());
    const Attribute item = parse_item(rest.substr(0, comma));
    rest = trimmed(rest.substr(std::min(comma + 1, rest.size())));
    if (std::holds_alternative<std::monostate>(item)) wholes.emplace_back();
    if (const auto* real = std::get_if<double>(&item)) reals.push_back(*real);
    if (const auto* whole = std::get_if<int64_t>(&item)) {
      wholes.emplace_back(*whole);
      reals.push_back(static_cast<double>(*whole));
    }
  }
  if (wholes.size() == count) return wholes;
  if (reals.size() == count) return reals;
  return std::string(text);
}

// Each `read` returns whether the value suits the type.

bool read(const Attribute& value, double& field) {
  if (const auto* real = std::get_if<double>(&value)) {
    field = *real;
  } else if (const auto* whole = std::get_if<int64_t>(&value)) {
    field = static_cast<double>(*whole);
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    field = *flag ? 1 : 0;
  } else {
    return false;
  }
  return true;
}

bool read(const Attribute& value, int64_t& field) {
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    field = *whole;
    return true;
  }
  double real = 0;
  if (!read(value, real) || real != std::trunc(real) || std::abs(real) >= 0x1p63) return false;
  field = static_cast<int64_t>(real);
  return true;
}

bool read(const Attribute& value, bool& field) {
  int64_t whole = 0;
  const bool fits = read(value, whole) && (whole == 0 || whole == 1);
  field = whole == 1;
  return fits;
}

bool read(const Attribute& value, ir::Scalar& field) { return read(value, field.number); }

bool read(const Attribute& value, std::string& field) {
  const auto* text = std::get_if<std::string>(&value);
  if (text != nullptr) field = *text;
  return text != nullptr;
}

bool read(const Attribute& value, DType& field) {
  const auto* name = std::get_if<std::string>(&value);
  const std::optional<DType> dtype = name != nullptr ? dtype_named(*name) : std::nullopt;
  field = dtype.value_or(field);
  return dtype.has_value();
}

template <std::ranges::range List>
bool read(const Attribute& value, List& field);

template <class T>
bool read(const Attribute& value, std::optional<T>& field) {
  field.reset();
  return std::holds_alternative<std::monostate>(value) || read(value, field.emplace());
}

/// A lone item counts as a tuple of one.
template <std::ranges::range List>
bool read(const Attribute& value, List& field) {
  field.clear();
  bool fits = true;
  if (const auto* wholes = std::get_if<OptionalInts>(&value)) {
    for (const auto& item : *wholes)
      fits &= read(item ? Attribute(*item) : Attribute(), field.emplace_back());
  } else if (const auto* reals = std::get_if<std::vector<double>>(&value)) {
    for (const double item : *reals) fits &= read(item, field.emplace_back());
  } else if (!std::holds_alternative<std::monostate>(value)) {
    fits = read(value, field.emplace_back());
  }
  return fits;
}

template <class T>
std::string type_name(const T& /*field*/) {
  if constexpr (std::same_as<T, bool>) {
    return "bool";
  } else if constexpr (std::same_as<T, int64_t>) {
    return "int";
  } else if constexpr (std::same_as<T, std::string>) {
    return "str";
  } else if constexpr (std::same_as<T, DType>) {
    return "dtype";
  } else if constexpr (std::same_as<T, double> || std::same_as<T, ir::Scalar>) {
    return "float";
  } else if constexpr (std::same_as<T, std::optional<typename T::value_type>>) {
    return type_name(typename T::value_type{}) + " | None";
  } else {
    return "tuple[" + type_name(typename T::value_type{}) + ", ...]";
  }
}

template <class T>
std::string spelled(const T& value) {
  if constexpr (std::same_as<T, std::monostate>) {
    return "None";
  } else if constexpr (std::same_as<T, ir::Scalar>) {
    return to_text(value.number);
  } else if constexpr (std::same_as<T, std::vector<ir::Scalar>>) {
    std::vector<double> numbers;
    for (const ir::Scalar& scalar : value) numbers.push_back(scalar.number);
    return to_text(numbers);
  } else {
    return to_text(value);
  }
}

}  // namespace

void assign(Field field, const Attribute& value) {
  const auto* text = std::get_if<std::string>(&value);
  const bool needs_parsing = text != nullptr && !std::holds_alternative<std::string*>(field);
  const auto read_into = [&](auto* member) {
    return needs_parsing ? read(parse(*text), *member) : read(value, *member);
  };
  if (!std::visit(read_into, field)) {
    fail("expected ", annotation(field), ", but got '",
         std::visit([](const auto& v) { return spelled(v); }, value), "'");
  }
}

std::string spell(Field field) {
  return std::visit([](const auto* member) { return spelled(*member); }, field);
}

std::string annotation(Field field) {
  return std::visit([](const auto* member) { return type_name(*member); }, field);
}

}  // namespace mxrt::ops
