#include "io/symbol_version2.h"

#include <array>
#include <map>

namespace mxrt::io {
namespace {

/// 2.0 begins these with _npi_, and 1.9.1 with _np_.
constexpr std::string_view kMovedOperators =
    " all any atleast_1d atleast_2d atleast_3d copy cumsum diag diagflat diagonal dot max min "
    "moveaxis prod roll squeeze sum trace transpose ";

void rename_attribute(SymbolAttributes& attributes, const char* from, const char* to) {
  if (auto entry = attributes.extract(from)) attributes[to] = entry.mapped();
}

/// 2.0 writes a number in three types, and "value_type" says which holds it.
void choose_number(SymbolAttributes& attributes, const char* name,
                   const std::array<const char*, 3>& spellings) {
  if (!attributes.contains("value_type")) return;
  for (size_t i = 0; i < spellings.size(); ++i) {
    if (attributes.at("value_type") == to_text(i)) rename_attribute(attributes, spellings[i], name);
    attributes.erase(spellings[i]);
  }
}

}  // namespace

void respell_from_version2(std::string& op, SymbolAttributes& attributes) {
  require(op != "_npx_foreach" && op != "_npx_while_loop" && op != "_npx_cond", "MXNet 2.0 saves ",
          op, " without its attributes, and cannot load it either. ",
          "Load the parameters into the block's own code, and export that with mxrt.");
  require(op != "_npi_lstsq" && op != "_npi_tril_indices", op,
          " cannot be part of a graph. Load the parameters into the block's own code.");
  constexpr std::string_view kPrefix = "_npi_";
  const std::string name = op.starts_with(kPrefix) ? op.substr(kPrefix.size()) : "";
  if (!name.empty() && kMovedOperators.find(join_text(" ", name, " ")) != std::string::npos)
    op = "_np_" + name;
  if (name == "advanced_indexing_multiple") op = "gather_nd";
  if (name == "array_split") op = "_split_v2";
  if (op == "Concat" && attributes.contains("dim") && attributes["dim"] == "None") {
    op = "_npi_concatenate";
    rename_attribute(attributes, "dim", "axis");
  }
  if (name == "around") rename_attribute(attributes, "decimal", "decimals");
  if (name.starts_with("matrix_rank")) {
    for (const char* unused : {"finfoEps32", "finfoEps64", "hermitian"}) attributes.erase(unused);
  }
  if (name == "pad") rename_attribute(attributes, "constant_values", "constant_value");
  if (name == "full")
    choose_number(attributes, "value", {"int_value", "uint_value", "double_value"});
  if (name == "linspace") {
    choose_number(attributes, "start", {"start_int", "start_uint", "start_double"});
    choose_number(attributes, "stop", {"stop_int", "stop_uint", "stop_double"});
  }
  if (name == "full" || name == "linspace") attributes.erase("value_type");
  if (name == "repeats" && attributes.contains("repeats")) {
    Ints counts;
    ops::assign(&counts, attributes.at("repeats"));
    require(counts.size() == 1, "a count for each element cannot be loaded. Export it with take.");
    op = "repeat";
    attributes["repeats"] = to_text(counts[0]);
  }
  rename_attribute(attributes, "is_ascend_s", "is_ascend");
  if (op == "Pooling" && attributes.contains("output_size") && attributes["output_size"] == "None")
    attributes.erase("output_size");
}

}  // namespace mxrt::io
