// Writes mxnet/operators.h, which has a C++ function for each operator. Usage: write_operators FILE

#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include "ops/registry.h"

namespace {

using mxrt::ops::AttributeInfo;
using mxrt::ops::Definition;

std::string field_type(const AttributeInfo& info) {
  const std::string& type = info.type;
  if (type.starts_with("tuple[int | None")) return "std::vector<std::optional<int64_t>>";
  if (type.starts_with("tuple[int")) return "Shape";
  if (type.starts_with("tuple[float")) return "std::vector<double>";
  const std::map<std::string, std::string> scalars{{"bool", "bool"},
                                                   {"int", "int64_t"},
                                                   {"float", "double"},
                                                   {"str", "std::string"},
                                                   {"dtype", "DType"}};
  return "std::optional<" + scalars.at(type.substr(0, type.find(' '))) + ">";
}

void write_comment(std::ostream& out, const std::string& text, std::string_view indent) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) out << indent << "/// " << line << '\n';
}

void write_function(std::ostream& out, const Definition& op, const std::string& name) {
  std::string attributes;
  out << "struct " << name << "_options {\n";
  for (const AttributeInfo& info : op.attributes) {
    if (info.type == "object") continue;  // a hint
    const std::string fallback =
        info.default_value ? " By default " + *info.default_value + "." : " Required.";
    write_comment(out, info.doc + fallback, "  ");
    out << "  " << field_type(info) << ' ' << info.name << "{};\n";
    attributes += "{\"" + info.name + "\", options." + info.name + "}, ";
  }
  if (op.inputs.empty() && !op.variadic) {
    out << "  std::optional<Device> device{};\n";
    attributes += "{\"ctx\", options.device}";
  }
  out << "  /// An array to write the result to.\n  Array out{};\n};\n";

  std::string parameters = op.variadic ? "const Arrays& inputs, " : "";
  std::string inputs;
  for (const std::string& input : op.inputs) {
    parameters += "const Array& " + input + (inputs.empty() ? ", " : " = {}, ");
    inputs += input + ", ";
  }
  write_comment(out, op.doc, "");
  out << "template <class Result = Array>\nResult " << name << '(' << parameters << "const " << name
      << "_options& options = {}) {\n  return invoke<Result>(\"" << op.name << "\", "
      << (op.variadic ? "inputs" : "{" + inputs + "}") << ", {" << attributes
      << "}, options.out);\n}\n\n";
}

void write_namespace(std::ostream& out, std::string_view space, std::string_view prefix) {
  out << "namespace " << space << " {\n\n";
  for (const Definition* op : mxrt::ops::all_operators()) {
    std::vector<std::string> names = op->aliases;
    names.push_back(op->name);
    for (const std::string& name : names) {
      if (!op->open && name.starts_with(prefix) && name[prefix.size()] != '_')
        write_function(out, *op, name.substr(prefix.size()));
    }
  }
  out << "}  // namespace " << space << "\n\n";
}

}  // namespace

int main(int count, char** arguments) try {
  mxrt::require(count == 2, "name the file to write");
  std::ofstream out(arguments[1]);
  out << "#pragma once\n\n// Made by the build, from the library's operators.\n\n"
         "#include \"mxnet/invoke.h\"\n\n";
  write_namespace(out, "mxnet::op", "");
  write_namespace(out, "mxnet::op::contrib", "_contrib_");
  write_namespace(out, "mxnet::op::image", "_image_");
  return out.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
