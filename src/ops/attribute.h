#pragma once

#include <optional>
#include <string>
#include <variant>

#include "ir/function.h"

namespace mxrt::ops {

using OptionalInts = std::vector<std::optional<int64_t>>;

/// An attribute's value as a caller gives it. A string is parsed as Python would spell the value.
using Attribute = std::variant<std::monostate, bool, int64_t, double, std::string, OptionalInts,
                               std::vector<double>>;
using Attributes = std::vector<std::pair<std::string, Attribute>>;

/// The member of an operator that an attribute sets.
using Field = std::variant<bool*, int64_t*, double*, ir::Scalar*, std::string*, DType*, Ints*,
                           OptionalInts*, std::vector<double>*, std::vector<ir::Scalar>*,
                           std::optional<bool>*, std::optional<int64_t>*, std::optional<double>*,
                           std::optional<DType>*, std::optional<Ints>*>;

/// Throws, saying what was expected, if the value does not suit the field.
void assign(Field field, const Attribute& value);
/// The field's value, spelled so that `assign` reads it back.
std::string spell(Field field);
/// The field's type as a Python annotation.
std::string annotation(Field field);

}  // namespace mxrt::ops
