#include "io/symbol_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.h"
#include "base/suggest.h"
#include "io/array_list.h"
#include "io/file.h"
#include "io/mistakes.h"
#include "io/symbol_version2.h"
#include "runtime/call/state.h"
#include "symbol/infer.h"
#include "symbol/quantization/fused.h"

namespace mxrt::io {
namespace {

using Json = nlohmann::json;

/// What a file without a version counts as.
constexpr int64_t kUnversioned = 800;
constexpr int64_t kFirstWithStateInputs = 900;
constexpr int64_t kFirstWithOptionalAxis = 905;
constexpr int64_t kVersion2 = 20000;
/// A subgraph adds four levels.
constexpr int64_t kMaxNesting = 8 * kMaxSubgraphDepth;
constexpr int64_t kMaxValues = 32 * kMaxNodes;
constexpr uint64_t kMaxBytes = uint64_t{1} << 30;

void check_start(std::string_view start) {
  refuse_lookalike(start);
  require(!is_array_list(start),
          "it is a list of arrays, not a symbol. Parameters are read with mx.nd.load.");
}

void check_size(uint64_t bytes) { require(bytes <= kMaxBytes, "it is larger than 1 GiB"); }

/// Before anything is built. The parser's own hook takes quadratic time on a long list of nodes.
void check_limits(std::string_view text) {
  check_size(text.size());
  constexpr int64_t kDepthOfNodes = 3;
  int64_t depth = 0;
  int64_t values = 0;
  size_t nodes = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (character == '"') in_string = !in_string;
    if (character == '\\') ++i;
    if (in_string) continue;
    if (character == '[' || character == '{') ++depth;
    if (character == ']' || character == '}') --depth;
    require(depth <= kMaxNesting, "it is nested more than ", kMaxNesting, " levels deep");
    if (character == '{' && depth == kDepthOfNodes) check_graph_size(++nodes, 0);
    if (character == ',')
      require(++values <= kMaxValues, "it has more than ", kMaxValues, " values");
  }
}

Json parse(std::string_view text) {
  check_start(text);
  check_limits(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    constexpr size_t kLongestReason = 300;
    const std::string_view reason = error.what();
    fail("it is not valid JSON, so it may be cut short or damaged: ",
         reason.substr(reason.find(' ') + 1, kLongestReason));
  }
}

const Json& member(const Json& object, const char* key, Json::value_t type) {
  const auto found = object.find(key);
  require(found != object.end(), "it has no '", key, "', so it is not part of a symbol");
  require(found->type() == type, "'", key, "' must be of type ", Json(type).type_name(), ", not ",
          found->type_name());
  return *found;
}

/// The number in an entry such as "mxnet_version": ["int", 10901].
int64_t graph_attribute(const Json& graph, const char* key, int64_t otherwise) {
  if (!graph.contains("attrs")) return otherwise;
  const Json& attributes = member(graph, "attrs", Json::value_t::object);
  if (!attributes.contains(key)) return otherwise;
  const Json& pair = member(attributes, key, Json::value_t::array);
  require(pair.size() == 2 && pair[1].is_number_integer(), "'", key,
          "' must be of the form [\"int\", 1]");
  return pair[1].get<int64_t>();
}

SymbolAttributes attributes_of(const Json& node) {
  SymbolAttributes attributes;
  for (const char* section : {"param", "attr", "attrs"}) {
    if (!node.contains(section)) continue;
    for (const auto& item : member(node, section, Json::value_t::object).items()) {
      require(item.value().is_string(), "attribute '", item.key(),
              "' must be written as a string, in quotes");
      attributes[item.key()] = item.value().get<std::string>();
    }
  }
  return attributes;
}

/// Old files put a key such as "weight_lr_mult" on the operator. Returns them by input.
std::map<std::string, SymbolAttributes> take_input_annotations(SymbolAttributes& attributes) {
  std::map<std::string, SymbolAttributes> by_input;
  for (const std::string& hidden : hidden_keys()) {
    const std::string suffix = "_" + hidden;
    erase_if(attributes, [&](const auto& entry) {
      const std::string& key = entry.first;
      if (!key.ends_with(suffix)) return false;
      by_input[key.substr(0, key.size() - suffix.size())][hidden] = entry.second;
      return true;
    });
  }
  return by_input;
}

/// What `optimize_for` leaves in a file: some ordinary operators, as the subgraph of one node.
bool is_fused(std::string_view op, const SymbolAttributes& attributes) {
  if (!op.starts_with("_sg_mkldnn_") && !op.starts_with("_sg_onednn_")) return op == "_CachedOp";
  bool is_quantized = false;
  if (attributes.contains("quantized")) ops::assign(&is_quantized, attributes.at("quantized"));
  return !is_quantized;
}

/// Puts those operators back into the graph, where they are fused like any others.
Symbol unfused(std::string_view op, const std::vector<Symbol>& inputs,
               const std::vector<Symbol>& subgraphs) {
  require(subgraphs.size() == 1, "it takes 1 subgraph, not ", subgraphs.size());
  const std::vector<const SymbolNode*> variables =
      fused_inputs(subgraphs[0], op.ends_with("_conv"));
  require(variables.size() == inputs.size(), "its subgraph has ", variables.size(),
          " inputs, but it has ", inputs.size());
  Symbol::Named replacements;
  for (size_t i = 0; i < inputs.size(); ++i) replacements.emplace(variables[i]->name, inputs[i]);
  return subgraphs[0].substitute(replacements);
}

class Reader {
 public:
  /// A subgraph has no version of its own. `entries` counts the outputs of the whole file's nodes.
  Reader(const Json& graph, const Json& file, size_t* entries)
      : graph_(&graph),
        file_(&file),
        entries_(entries),
        version_(graph_attribute(file, "mxnet_version", kUnversioned)),
        has_numpy_shapes_(graph_attribute(file, "is_np_shape", 0) != 0) {}

  LoadedSymbol run() {
    for (const Json& node : member(*graph_, "nodes", Json::value_t::array)) {
      nodes_.push_back(blaming([&] { return read_node(node); }, "node ", nodes_.size()));
      *entries_ += nodes_.back().outputs().size();
      check_graph_size(nodes_.size(), *entries_);
    }
    const std::vector<Symbol> heads =
        blaming([&] { return read_entries(*graph_, "heads"); }, "heads");
    require(!heads.empty(), "'heads' is empty, so the symbol has no outputs");
    return {Symbol::group(heads), version_};
  }

 private:
  std::vector<Symbol> read_entries(const Json& owner, const char* key) const {
    std::vector<Symbol> symbols;
    for (const Json& entry : member(owner, key, Json::value_t::array)) {
      require(entry.is_array() && (entry.size() == 2 || entry.size() == 3) &&
                  entry[0].is_number_unsigned() && entry[1].is_number_unsigned(),
              "each of '", key, "' must be [node, output] or [node, output, version], from 0 up");
      const auto node = entry[0].get<size_t>();
      const auto output = entry[1].get<size_t>();
      const size_t node_count = graph_->at("nodes").size();
      require(node < node_count, "it refers to node ", node, ", but there are only ", node_count);
      require(node < nodes_.size(), "it uses node ", node,
              ", which does not come before it, so the nodes are out of order or form a cycle");
      const std::vector<SymbolEntry>& outputs = nodes_[node].outputs();
      require(output < outputs.size(), "it refers to output ", output, " of '",
              outputs[0].node->name, "', which has only ", outputs.size());
      symbols.push_back(nodes_[node].output(output));
    }
    return symbols;
  }

  std::vector<Symbol> read_subgraphs(const Json& node) const {
    std::vector<Symbol> subgraphs;
    if (!node.contains("subgraphs")) return subgraphs;
    for (const Json& graph : member(node, "subgraphs", Json::value_t::array))
      subgraphs.push_back(blaming([&] { return Reader(graph, *file_, entries_).run().symbol; },
                                  "subgraph ", subgraphs.size()));
    return subgraphs;
  }

  Symbol read_node(const Json& node) const {
    const auto name = member(node, "name", Json::value_t::string).get<std::string>();
    std::string op;
    SymbolAttributes attributes;
    std::vector<Symbol> inputs;
    std::vector<Symbol> subgraphs;
    const ops::Definition* definition = nullptr;
    std::optional<Symbol> inlined;
    blaming(
        [&] {
          op = member(node, "op", Json::value_t::string).get<std::string>();
          attributes = attributes_of(node);
          if (version_ >= kVersion2) respell_from_version2(op, attributes);
          if (op != "null" && !is_fused(op, attributes)) definition = &ops::find_operator(op);
          inputs = read_entries(node, "inputs");
          if (is_fused(op, attributes)) {
            inlined = unfused(op, inputs, read_subgraphs(node));
            return;
          }
          require(definition != nullptr || inputs.empty(), "a variable cannot have inputs");
          subgraphs = read_subgraphs(node);
          require(definition != nullptr || subgraphs.empty(), "a variable cannot have subgraphs");
          if (definition == nullptr) convert_unknown_sizes(attributes);
        },
        "'", name, "'");
    if (inlined) return *inlined;
    return definition != nullptr
               ? make_operator(*definition, name, std::move(attributes), inputs, subgraphs)
               : Symbol::variable(name, attributes);
  }

  void convert_unknown_sizes(SymbolAttributes& attributes) const {
    const auto found = attributes.find("__shape__");
    if (found == attributes.end() || has_numpy_shapes_ || !current_mode().numpy_shape) return;
    ops::PartialShape shape;
    ops::assign(&shape, found->second);
    found->second = to_text(from_written(shape, {}));
  }

  Symbol make_operator(const ops::Definition& definition, const std::string& name,
                       SymbolAttributes attributes, const std::vector<Symbol>& inputs,
                       const std::vector<Symbol>& subgraphs) const {
    if (version_ < kFirstWithOptionalAxis &&
        (definition.name == "argmax" || definition.name == "argmin") &&
        attributes.contains("axis") && attributes.at("axis") == "-1") {
      attributes.erase("axis");
    }
    const auto annotations = take_input_annotations(attributes);
    Symbol symbol = Symbol::compose(definition, name, attributes, inputs, {}, subgraphs);
    const SymbolNode& node = *symbol.head();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto& [input, port] = node.op->signature.inputs[i];
      require(i < inputs.size() || (version_ < kFirstWithStateInputs && port.auxiliary),
              node.op->instance.name(), ": input '", input, "' is missing");
      if (annotations.contains(input) && node.inputs[i].node->is_variable())
        Symbol({node.inputs[i]}).annotate(annotations.at(input));
    }
    return symbol;
  }

  const Json* graph_;
  const Json* file_;
  size_t* entries_;
  int64_t version_;
  bool has_numpy_shapes_;
  std::vector<Symbol> nodes_;
};

LoadedSymbol read_symbol(std::string_view text) {
  const Json file = parse(text);
  size_t entries = 0;
  return Reader(file, file, &entries).run();
}

std::string in_quotes(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

class Writer {
 public:
  explicit Writer(const Symbol& symbol) : index_(symbol), versions_(index_.nodes().size()) {}

  std::string run() {
    std::string nodes;
    std::vector<std::string> variables;
    std::vector<std::string> first_entries{"0"};
    for (size_t i = 0; i < index_.nodes().size(); ++i) {
      const SymbolNode& node = *index_.nodes()[i];
      nodes += join_text(i > 0 ? ",\n" : "", "    ", spell(node));
      if (node.is_variable()) variables.push_back(to_text(i));
      first_entries.push_back(to_text(index_.first_entry(i + 1)));
    }
    std::vector<std::string> heads;
    for (const SymbolEntry& head : index_.symbol().outputs()) heads.push_back(spell(head, false));
    return join_text("{\n  \"nodes\": [\n", nodes, "\n  ],\n  \"arg_nodes\": [", listed(variables),
                     "],\n  \"node_row_ptr\": [", listed(first_entries), "],\n  \"heads\": [",
                     listed(heads), "],\n  \"attrs\": {",
                     current_mode().numpy_shape ? R"("is_np_shape": ["int", 1], )" : "",
                     R"("mxnet_version": ["int", )", kSymbolVersion, "]}\n}");
  }

 private:
  /// The third number counts the writes to an auxiliary state, this one included.
  std::string spell(const SymbolEntry& entry, bool is_written) {
    const size_t position = index_.position(*entry.node);
    return join_text("[", position, ", ", entry.output, ", ",
                     is_written ? ++versions_[position] : 0, "]");
  }

  std::string spell(const SymbolNode& node) {
    std::vector<std::string> attributes;
    for (const auto& [key, value] : node.attributes)
      attributes.push_back(join_text(in_quotes(key), ": ", in_quotes(value)));
    std::vector<std::string> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i)
      inputs.push_back(spell(node.inputs[i], node.op->signature.inputs[i].port.auxiliary));
    std::vector<std::string> subgraphs;
    for (size_t i = 0; node.op && i < node.op->subgraphs.size(); ++i)
      subgraphs.push_back(Writer(node.op->subgraphs[i]).run());
    const std::string op = node.is_variable() ? "null" : node.op->instance.definition().name;
    return join_text(
        "{\"op\": ", in_quotes(op), ", \"name\": ", in_quotes(node.name),
        attributes.empty() ? "" : join_text(", \"attrs\": {", listed(attributes), "}"),
        ", \"inputs\": [", listed(inputs), "]",
        subgraphs.empty() ? "" : join_text(", \"subgraphs\": [", listed(subgraphs), "]"), "}");
  }

  SymbolIndex index_;
  std::vector<int> versions_;
};

std::string read_file(const std::string& path) {
  Source source = Source::open(path);
  // The start is looked at first, since parameters given by mistake may be gigabytes.
  check_start(source.peek(kLookalikeBytes));
  const uint64_t bytes = source.remaining(kMaxBytes + 1);
  check_size(bytes);
  return source.read_text(bytes, "the text");
}

}  // namespace

LoadedSymbol load_symbol(const std::string& path) {
  return blaming([&] { return read_symbol(read_file(path)); }, "cannot load '", path, "'");
}

std::string read_symbol_text(const std::string& path) {
  const auto read = [&] {
    std::string text = read_file(path);
    check_limits(text);
    return text;
  };
  return blaming(read, "cannot load '", path, "'");
}

LoadedSymbol symbol_from_json(std::string_view text) {
  return blaming([&] { return read_symbol(text); }, "cannot load the symbol's JSON");
}

std::string symbol_to_json(const Symbol& symbol) { return Writer(symbol).run(); }

void write_symbol(Draft& draft, const Symbol& symbol) {
  draft.naming_errors([&] {
    const std::string text = symbol_to_json(symbol);
    draft.write(text.data(), text.size());
  });
}

void save_symbol(const std::string& path, const Symbol& symbol) {
  Draft draft(path);
  write_symbol(draft, symbol);
  draft.commit();
}

}  // namespace mxrt::io
