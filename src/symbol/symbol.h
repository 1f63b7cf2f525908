#pragma once

#include <map>
#include <memory>

#include "ops/registry.h"

namespace mxrt {

using SymbolAttributes = std::map<std::string, std::string>;

class Symbol;

/// An operator that calls other symbols, as a loop does.
class HasSubgraphs {
 public:
  virtual ~HasSubgraphs() = default;
  virtual size_t subgraph_count() const = 0;
  virtual void set_subgraphs(const std::vector<Symbol>& subgraphs) = 0;
};
struct SymbolNode;
using SymbolNodePointer = std::shared_ptr<const SymbolNode>;

/// One output of a node.
struct SymbolEntry {
  SymbolNodePointer node;
  size_t output = 0;

  bool operator==(const SymbolEntry&) const = default;
};

/// An operator with its attributes parsed, which the copies of a node share.
struct SymbolOperator {
  /// `name` is the node's. Throws for an attribute that is unknown, missing or ill-formed.
  SymbolOperator(const ops::Definition& definition, const SymbolAttributes& attributes,
                 size_t input_count, const std::string& name, const std::vector<Symbol>& subgraphs);

  ops::Instance instance;
  ops::Signature signature;
  /// The bodies of a control-flow operator.
  std::vector<Symbol> subgraphs;
  /// The levels of them.
  int64_t depth = 0;
};

/// A variable or an operator. What it computes never changes, so symbols share nodes freely.
struct SymbolNode {
  SymbolNode(std::string name, SymbolAttributes attributes,
             std::shared_ptr<const SymbolOperator> op, std::vector<SymbolEntry> inputs)
      : name(std::move(name)),
        attributes(std::move(attributes)),
        op(std::move(op)),
        inputs(std::move(inputs)) {}
  /// Frees a long chain without recursion.
  ~SymbolNode();
  SymbolNode(const SymbolNode&) = delete;
  SymbolNode& operator=(const SymbolNode&) = delete;

  bool is_variable() const { return op == nullptr; }
  size_t output_count() const { return op ? op->signature.outputs.size() : 1; }
  /// The value of an attribute, or null.
  const std::string* find(const std::string& key) const;

  /// Nodes are numbered in the order that they are made.
  static uint64_t next_serial();

  uint64_t serial = next_serial();
  std::string name;
  mutable SymbolAttributes attributes;  // Symbol::annotate adds to them
  std::shared_ptr<const SymbolOperator> op;
  mutable std::vector<SymbolEntry> inputs;  // the destructor of a chain's last user takes them
};

/// The annotations, such as "lr_mult", that are stored as "__lr_mult__" and answer to both names.
const std::vector<std::string>& hidden_keys();
/// The name under which an attribute is stored.
std::string stored_key(const std::string& key);

/// Some outputs of a graph of operators, whose inputs are named variables.
class Symbol {
 public:
  using Named = std::map<std::string, Symbol>;

  explicit Symbol(std::vector<SymbolEntry> outputs) : outputs_(std::move(outputs)) {}

  static Symbol variable(const std::string& name, const SymbolAttributes& attributes);
  /// Applies an operator. Each input that is not given becomes a variable called <name>_<input>.
  static Symbol compose(const ops::Definition& definition, const std::string& name,
                        const SymbolAttributes& attributes, const std::vector<Symbol>& positional,
                        const Named& named = {}, const std::vector<Symbol>& subgraphs = {});
  static Symbol group(const std::vector<Symbol>& symbols);

  const std::vector<SymbolEntry>& outputs() const { return outputs_; }
  /// The node that all outputs belong to, or null.
  const SymbolNode* head() const;
  Symbol output(size_t index) const;
  /// Every output of every node.
  Symbol internals() const;
  /// The inputs of the nodes that the outputs belong to.
  Symbol children() const;

  std::vector<std::string> output_names() const;
  enum class Inputs : uint8_t { kAll, kArguments, kAuxiliary };
  std::vector<std::string> input_names(Inputs which) const;

  /// Those of the head, with hidden keys under both their names.
  SymbolAttributes attributes() const;
  /// One of them, or what 1.9.1 tells under the keys name, op_name and _value_index.
  std::optional<std::string> attribute(const std::string& key) const;
  /// The attributes of each node that has any, by its name.
  std::map<std::string, SymbolAttributes> all_attributes() const;
  /// Adds attributes to the head, for every symbol that shares it. An operator takes only
  /// annotations, since its own attributes are parsed already.
  void annotate(const SymbolAttributes& attributes) const;

  /// Shares no node with this one.
  Symbol copy() const;
  /// Puts other symbols in the place of variables.
  Symbol substitute(const Named& replacements) const;
  /// The operators that are inside, with variables in the place of the others. Also gives what
  /// each of the result's variables stands for.
  std::pair<Symbol, std::vector<Symbol>> cut(
      const std::function<bool(const SymbolNode&)>& is_inside) const;
  Symbol renamed(const std::string& name) const;
  /// Leaves out the casts that mixed-precision training added.
  Symbol without_amp_casts() const;

  /// The nodes in order, for a person to read.
  std::string describe() const;

 private:
  std::vector<SymbolEntry> outputs_;
};

}  // namespace mxrt
