#pragma once

// What a file of operators includes. docs/architecture.md shows how to write one.

#include <map>
#include <memory>

#include "ops/attribute.h"
#include "ops/partial.h"

namespace mxrt::ops {

using namespace ir;  // NOLINT(google-build-using-namespace): operators are written in that
                     // vocabulary

enum class Need : uint8_t { kOptional, kRequired };
constexpr Need kRequired = Need::kRequired;

/// How an input's or output's dtype relates to the operator's main one.
enum class Typing : uint8_t {
  kSame,
  /// Inferred as float32 when the main dtype is a half type. Either is accepted.
  kWidened,
  /// Any dtype, as for indices and labels.
  kFree,
};

struct Port {
  Typing typing = Typing::kSame;
  /// False for an input that these attributes leave out, such as a bias.
  bool present = true;
  /// A state that the operator keeps up to date, which a Symbol lists apart from its arguments.
  bool auxiliary = false;
};

/// Receives an operator's attributes, in the order of its Python signature, then its inputs and
/// outputs, which may depend on them. With no word of outputs there is one, called "output".
class Declaration {
 public:
  virtual ~Declaration() = default;

  /// The default is what the field holds. `choices`, as in "max|avg", limits a string.
  void attribute(std::string_view name, Field field, std::string_view doc,
                 Need need = Need::kOptional, std::string_view choices = {}) {
    on_attribute(name, field, doc, need, choices);
  }
  /// An attribute that is accepted and has no effect, such as 1.9.1's `workspace`.
  virtual void hint(std::string_view /*name*/) {}
  /// Takes, as text, every attribute that is given, whatever its name.
  virtual void other_attributes(std::map<std::string, std::string>* /*all*/) {}
  /// An attribute that defaults to the number of inputs given.
  virtual void input_count(std::string_view name, int64_t* count) = 0;

  void input(std::string_view name, Port port = {}) { on_input(name, port); }
  /// Inputs called name0, name1 and so on, which Python passes as *args.
  virtual void inputs(std::string_view /*name*/, int64_t /*count*/) {}
  /// Without a dtype, it has the main one.
  void output(std::string_view name, std::optional<DType> dtype = std::nullopt,
              Typing typing = Typing::kSame) {
    on_output(name, dtype, typing);
  }
  /// Outputs called output0, output1 and so on.
  virtual void outputs(int64_t /*count*/) {}

 protected:
  virtual void on_attribute(std::string_view name, Field field, std::string_view doc, Need need,
                            std::string_view choices) = 0;
  virtual void on_input(std::string_view /*name*/, Port /*port*/) {}
  virtual void on_output(std::string_view /*name*/, std::optional<DType> /*dtype*/,
                         Typing /*typing*/) {}
};

/// An operator with its attributes set.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual void declare(Declaration& d) = 0;
  /// Runs at every call, so it can check the numbers of Scalars, which `lower` must not read.
  virtual void validate() const {}
  /// The same, but what it throws is raised where a result is read.
  virtual void validate_values() const {}
  virtual Values lower(Call& in) const = 0;
  /// Fills in what it can while some input's shape is unknown: above all, those of parameters.
  virtual void complete_shapes(PartialShapes& /*shapes*/) const {}
  /// For dtypes that the ports cannot describe. Returns whether this replaces their rule.
  virtual bool complete_types(PartialTypes& /*types*/) const { return false; }
  virtual Dispatch dispatch() const { return Dispatch::kPlan; }
};

using Factory = std::function<std::unique_ptr<Operator>()>;
void define_operator(std::string_view names, std::string_view doc, Factory factory);

/// `names` holds the operator's name and then its aliases, separated by spaces.
template <class Op>
void define(std::string_view names, std::string_view doc, const Op& prototype = {}) {
  define_operator(names, doc, [prototype] { return std::make_unique<Op>(prototype); });
}

/// Runs a file's `define` calls when the library loads.
struct Family {
  explicit Family(void (*define_all)()) noexcept { define_all(); }
};

/// Throws "<name> has shape ..., but <reason> needs ..." unless the shape is as expected.
template <class... Reason>
void expect_shape(std::string_view name, Value value, const Shape& expected,
                  const Reason&... reason) {
  require(value.shape() == expected, name, " has shape ", value.shape(), ", but ", reason...,
          " needs ", expected, ".");
}

}  // namespace mxrt::ops
