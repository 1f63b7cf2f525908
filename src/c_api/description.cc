#include "c_api/description.h"

#include <algorithm>

namespace mxrt::c {
namespace {

/// A hint takes anything, but a generated wrapper gives it the type that it has in 1.9.1.
std::string hint_type(const std::string& name) {
  if (name == "workspace") return "long (non-negative), optional, default=1024";
  if (name == "cudnn_off") return "boolean, optional, default=0";
  if (name == "cudnn_tune")
    return "{None, 'fastest', 'limited_workspace', 'off'},optional, default='None'";
  return "string, optional, default=''";
}

std::string choice_type(std::vector<std::string> choices, const ops::AttributeInfo& info) {
  std::string text;
  if (info.default_value == "None") choices.emplace_back("None");
  std::sort(choices.begin(), choices.end());
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  for (const std::string& choice : choices)
    text += join_text(text.empty() ? "{" : ", ", choice == "None" ? choice : "'" + choice + "'");
  return info.default_value ? join_text(text, "},optional, default='", *info.default_value, "'")
                            : text + "}, required";
}

std::string attribute_type(const ops::AttributeInfo& info) {
  static const Settings kNames{{"bool", "boolean"},
                               {"bool | None", "boolean or None"},
                               {"int", "int"},
                               {"int | None", "int or None"},
                               {"float", "float"},
                               {"float | None", "double or None"},
                               {"str", "string"},
                               {"tuple[int, ...]", "Shape(tuple)"},
                               {"tuple[int | None, ...]", "Shape(tuple)"},
                               {"tuple[int, ...] | None", "Shape or None"},
                               {"tuple[float, ...]", "tuple of <float>"}};
  if (info.type == "object") return hint_type(info.name);
  if (!info.choices.empty()) return choice_type(info.choices, info);
  if (info.type.starts_with("dtype")) {
    return choice_type(
        {"bfloat16", "bool", "float16", "float32", "float64", "int32", "int64", "int8", "uint8"},
        info);
  }
  const auto known = kNames.find(info.type);
  const std::string type = known == kNames.end() ? "string" : known->second;  // any value is text
  if (!info.default_value) return type + ", required";
  std::string value = *info.default_value;
  if (value == "True" || value == "False") value = value == "True" ? "1" : "0";
  if (value.starts_with('(')) {
    erase(value, ' ');
    value = "[" + value.substr(1, value.size() - (value.ends_with(",)") ? 3 : 2)) + "]";
  }
  const char* quote = type == "string" || type.starts_with("int") ? "'" : "";
  return join_text(type, ", optional, default=", quote, value, quote);
}

}  // namespace

Description::Description(const ops::Definition& definition) {
  std::vector<Parameter> first;
  if (definition.variadic) first.push_back({"data", "NDArray-or-Symbol[]", "The inputs."});
  for (const std::string& input : definition.inputs)
    first.push_back({input, "NDArray-or-Symbol", "An input."});
  if (!definition.input_count_attribute.empty())
    first.push_back({definition.input_count_attribute, "int, required", "The number of inputs."});
  keep(std::move(first), definition.attributes);
}

Description::Description(const std::vector<ops::AttributeInfo>& attributes) {
  keep({}, attributes);
}

void Description::keep(std::vector<Parameter> first,
                       const std::vector<ops::AttributeInfo>& attributes) {
  for (const ops::AttributeInfo& info : attributes)
    first.push_back({info.name, attribute_type(info), info.doc});
  count_ = narrowed<uint32_t>(first.size());
  const std::array members{&Parameter::name, &Parameter::type, &Parameter::doc};
  for (size_t i = 0; i < members.size(); ++i) {
    std::vector<std::string> column;
    for (const Parameter& parameter : first) column.push_back(parameter.*members[i]);
    pointers_[i] = lists_[i].keep(std::move(column));
  }
}

void Description::lend(uint32_t* count, const char*** names, const char*** types,
                       const char*** docs) const {
  *count = count_;
  std::tie(*names, *types, *docs) = std::tuple_cat(pointers_);
}

}  // namespace mxrt::c
