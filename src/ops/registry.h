#pragma once

// Operators as the runtime and the front ends see them.

#include "ops/operator.h"

namespace mxrt::ops {

struct AttributeInfo {
  std::string name;
  std::string type;                          // a Python annotation
  std::optional<std::string> default_value;  // null if it is required
  std::string doc;
  std::vector<std::string> choices{};
};

struct Definition {
  std::string name;
  std::vector<std::string> aliases;
  std::string doc;
  Factory factory;
  /// Every input that it can have. Empty if it is variadic.
  std::vector<std::string> inputs;
  bool variadic = false;
  /// It takes attributes of any name.
  bool open = false;
  /// The attribute that holds the number of inputs, if any.
  std::string input_count_attribute;
  /// In the order of the Python signature, hints included.
  std::vector<AttributeInfo> attributes;
};

const std::vector<const Definition*>& all_operators();
/// Finds it by name or alias, or throws and suggests a similar name.
const Definition& find_operator(std::string_view name);

/// Throws for an attribute that the operator does not take. Names like __this__ are skipped.
void refuse_unknown(const Definition& definition, const Attributes& given);

/// The inputs and outputs that an operator has with its attributes set.
struct Signature {
  struct Input {
    std::string name;
    Port port;
  };
  struct Output {
    std::string name;
    std::optional<DType> dtype;
    Typing typing;
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

/// Whether the numbers of Scalars are arguments of each call, or constants of a larger graph.
enum class Scalars : uint8_t { kArguments, kConstants };

/// An attribute's value, apart from the operator that had it.
struct Setting {
  std::string name;
  /// From the arguments of a call, which hold the numbers of Scalars.
  std::function<std::string(const std::vector<double>&)> spell;
};

/// An operator with parsed attributes.
class Instance final : public ir::Function {
 public:
  /// Throws for an attribute that is unknown, missing or ill-formed. Names like __this__ are
  /// skipped. `label` is the node's name, for messages.
  Instance(const Definition& definition, const Attributes& attributes, int64_t input_count,
           Scalars scalars, std::string label = {});

  const Definition& definition() const { return *definition_; }
  Operator& implementation() const { return *operator_; }
  std::shared_ptr<const Signature> signature() const;
  /// The value of a declared attribute, given or not. T is the type of its field.
  template <class T>
  const T& attribute(std::string_view name) const {
    return *std::get<T*>(field(name));
  }
  /// The same for a number or a flag of any type, and spelled out for any attribute.
  double number(std::string_view name) const;
  std::string text(std::string_view name) const { return spell(field(name)); }

  std::vector<Setting> settings() const;
  /// For what it computes from other than its attributes, so that it gets plans of its own.
  void extend_key(const std::string& more) { key_ += more; }

  /// Outside NumPy-shape mode, a scalar result gets shape (1,).
  Values build(Call& call) const override;
  /// Works out what more can be known. Throws on a contradiction.
  void complete_shapes(PartialShapes& shapes, Mode mode) const;
  void complete_types(PartialTypes& types) const;

  std::string name() const override;

  struct Origin {
    const Definition* definition;
    std::vector<Setting> settings;
  };
  std::any origin() const override { return Origin{definition_, settings()}; }

 private:
  Field field(std::string_view name) const;

  const Definition* definition_;
  std::unique_ptr<Operator> operator_;
  std::string label_;
  /// Kept for the node of a symbol, which is lowered again for each new shape.
  std::shared_ptr<const Signature> signature_;
  /// What `validate_values` threw, if anything.
  std::string fault_;
};

}  // namespace mxrt::ops
