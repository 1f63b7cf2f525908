#include <algorithm>

#include "base/key.h"
#include "base/limits.h"
#include "base/suggest.h"
#include "ir/graph.h"
#include "ir/host.h"
#include "ops/mixed_precision.h"
#include "ops/registry.h"

namespace mxrt::ops {
namespace {

bool is_one_of(std::string_view word, std::string_view choices) {
  return join_text("|", choices, "|").find(join_text("|", word, "|")) != std::string::npos &&
         word.find('|') == std::string_view::npos && !word.empty();
}

bool is_annotation(std::string_view name) { return name.starts_with("__") && name.ends_with("__"); }

/// Sets the fields, and writes them into the key, or for Scalars into the arguments.
class Parser final : public Declaration {
 public:
  Parser(const Attributes& given, int64_t input_count, std::string& key,
         std::vector<double>* arguments)
      : given_(&given), input_count_(input_count), key_(&key), arguments_(arguments) {}

  void input_count(std::string_view name, int64_t* count) override {
    *count = input_count_;
    attribute(name, count, {});
  }
  void other_attributes(std::map<std::string, std::string>* all) override {
    for (const auto& [name, value] : *given_) {
      if (!is_annotation(name)) assign(&(*all)[name], value);
    }
  }

 private:
  void on_attribute(std::string_view name, Field field, std::string_view /*doc*/, Need need,
                    std::string_view choices) override {
    const auto found = std::find_if(given_->begin(), given_->end(),
                                    [&](const auto& entry) { return entry.first == name; });
    // Passing None for an attribute that cannot be None leaves it out.
    const bool given =
        found != given_->end() &&
        (!std::holds_alternative<std::monostate>(found->second) || is_nullable(field));
    require(given || need == Need::kOptional, "attribute '", name, "' is required");
    if (given) {
      blaming(
          [&] {
            assign(field, found->second);
            if (!choices.empty()) {
              const std::string& word = *std::get<std::string*>(field);
              require(is_one_of(word, choices), "expected one of ", choices, ", but got '", word,
                      "'");
            }
          },
          "attribute '", name, "'");
    }
    std::visit([&](auto* member) { record(*member); }, field);
  }

  static bool is_nullable(Field field) {
    return std::visit([](auto* member) { return requires { member->has_value(); }; }, field);
  }

  template <class T>
  void record(const T& member) {
    append_key(*key_, member);
  }
  void record(Scalar& scalar) {
    if (arguments_ == nullptr) return append_key(*key_, scalar.number);
    scalar.slot = static_cast<int>(arguments_->size());
    arguments_->push_back(scalar.number);
  }
  void record(std::vector<Scalar>& scalars) {
    append_key(*key_, scalars.size());
    for (Scalar& scalar : scalars) record(scalar);
  }

  const Attributes* given_;
  int64_t input_count_;
  std::string* key_;
  std::vector<double>* arguments_;
};

class SignatureReader final : public Declaration {
 public:
  void input_count(std::string_view /*name*/, int64_t* /*count*/) override {}
  void inputs(std::string_view name, int64_t count) override {
    require(count >= 1 && count <= kMaxPorts, "the number of inputs must be from 1 to ", kMaxPorts,
            ", not ", count);
    for (int64_t i = 0; i < count; ++i) input(join_text(name, i));
  }
  void outputs(int64_t count) override {
    require(count >= 1 && count <= kMaxPorts, "the number of outputs must be from 1 to ", kMaxPorts,
            ", not ", count);
    for (int64_t i = 0; i < count; ++i) output(join_text("output", i));
  }

  Signature take() {
    if (signature_.outputs.empty()) output("output");
    return std::move(signature_);
  }

 private:
  void on_attribute(std::string_view /*name*/, Field /*field*/, std::string_view /*doc*/,
                    Need /*need*/, std::string_view /*choices*/) override {}
  void on_input(std::string_view name, Port port) override {
    if (port.present) signature_.inputs.push_back({std::string(name), port});
  }
  void on_output(std::string_view name, std::optional<DType> dtype, Typing typing) override {
    signature_.outputs.push_back({std::string(name), dtype, typing});
  }

  Signature signature_;
};

class FieldFinder final : public Declaration {
 public:
  explicit FieldFinder(std::string_view name) : name_(name) {}
  void input_count(std::string_view name, int64_t* count) override { attribute(name, count, {}); }

  std::optional<Field> found;

 private:
  void on_attribute(std::string_view name, Field field, std::string_view /*doc*/, Need /*need*/,
                    std::string_view /*choices*/) override {
    if (name == name_) found = field;
  }

  std::string_view name_;
};

class SettingsReader final : public Declaration {
 public:
  void input_count(std::string_view /*name*/, int64_t* /*count*/) override {}

  std::vector<Setting> settings;

 private:
  void on_attribute(std::string_view name, Field field, std::string_view /*doc*/, Need /*need*/,
                    std::string_view /*choices*/) override {
    const auto keep = [&]<class T>(T* member) {
      settings.push_back({std::string(name), [kept = *member](const std::vector<double>& numbers) {
                            T value = kept;
                            if constexpr (requires { refill(value, numbers); })
                              refill(value, numbers);
                            return spell(&value);
                          }});
    };
    std::visit(keep, field);
  }

  static void refill(Scalar& scalar, const std::vector<double>& numbers) {
    if (scalar.slot >= 0) scalar.number = numbers[scalar.slot];
  }
  static void refill(std::vector<Scalar>& scalars, const std::vector<double>& numbers) {
    for (Scalar& scalar : scalars) refill(scalar, numbers);
  }
};

void check_inputs(const Signature& signature, const Values& inputs) {
  if (inputs.size() != signature.inputs.size()) {
    std::vector<std::string_view> names;
    for (const auto& input : signature.inputs) names.push_back(input.name);
    fail("expected ", names.size(), " inputs (", listed(names), "), but got ", inputs.size());
  }
  std::optional<size_t> main;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Typing typing = signature.inputs[i].port.typing;
    if (typing == Typing::kFree) continue;
    if (!main) main = i;
    const DType dtype = inputs[*main].dtype();
    require(inputs[i].dtype() == dtype ||
                (typing == Typing::kWidened && inputs[i].dtype() == widened(dtype)),
            signature.inputs[i].name, " has dtype ", inputs[i].dtype(), ", but ",
            signature.inputs[*main].name, " has ", dtype, ". Convert one with astype.");
  }
}

void merge_type(std::optional<DType>& dtype, std::optional<DType> more, std::string_view name) {
  require(!dtype || !more || dtype == more, name, " has dtype ", dtype, ", but the others need ",
          more);
  if (!dtype) dtype = more;
}

/// Stands in for x, and throws when it is computed.
Value failing(Value x, const std::string& message) {
  return on_host(
      {x}, x.dtype(), {x.shape()},
      [message](const HostArrays& /*in*/, const HostArrays& /*out*/) { fail(message); })[0];
}

}  // namespace

void refuse_unknown(const Definition& definition, const Attributes& given) {
  // 1.9.1 never parses the keywords of an operator that has no attributes, and programs pass some.
  if (definition.open || (definition.attributes.empty() && !definition.variadic)) return;
  for (const auto& entry : given) {
    const std::string& name = entry.first;
    const auto matches = [&](const AttributeInfo& info) { return info.name == name; };
    if (std::any_of(definition.attributes.begin(), definition.attributes.end(), matches)) continue;
    if ((!name.empty() && name == definition.input_count_attribute) || is_annotation(name))
      continue;
    std::vector<std::string_view> known;
    for (const AttributeInfo& info : definition.attributes) known.push_back(info.name);
    fail("there is no attribute '", name, "'. It takes ", known.empty() ? "none" : listed(known),
         ".", suggest(name, known));
  }
}

Instance::Instance(const Definition& definition, const Attributes& attributes, int64_t input_count,
                   Scalars scalars, std::string label)
    : definition_(&definition), operator_(definition.factory()), label_(std::move(label)) {
  append_key(key_, definition_);
  blamed([&] {
    refuse_unknown(definition, attributes);
    Parser parser(attributes, input_count, key_,
                  scalars == Scalars::kArguments ? &arguments_ : nullptr);
    operator_->declare(parser);
    operator_->validate();
  });
  try {
    operator_->validate_values();
  } catch (const Error& error) {
    fault_ = error.what();
    append_key(key_, fault_);
  }
  dispatch_ = operator_->dispatch();
  if (scalars == Scalars::kConstants) signature_ = signature();
}

Field Instance::field(std::string_view name) const {
  FieldFinder finder(name);
  operator_->declare(finder);
  require(finder.found.has_value(), definition_->name, " has no attribute '", name, "'");
  return *finder.found;
}

double Instance::number(std::string_view name) const {
  const auto read = [&]<class T>(const T* member) -> double {
    if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(*member);
    if constexpr (std::is_same_v<T, Scalar>) return member->number;
    fail("attribute '", name, "' of ", definition_->name, " is not a number");
  };
  return std::visit(read, field(name));
}

std::vector<Setting> Instance::settings() const {
  SettingsReader reader;
  operator_->declare(reader);
  return std::move(reader.settings);
}

std::string Instance::name() const {
  return label_.empty() ? definition_->name : join_text(definition_->name, " '", label_, "'");
}

std::shared_ptr<const Signature> Instance::signature() const {
  if (signature_) return signature_;
  SignatureReader reader;
  blamed([&] { operator_->declare(reader); });
  return std::make_shared<Signature>(reader.take());
}

Values Instance::build(Call& call) const {
  const std::shared_ptr<const Signature> held = signature();
  const Signature& expected = *held;
  return blamed([&] {
    check_inputs(expected, call.inputs());
    const MixedPrecision* mixed = call.mode().mixed;
    Values outputs = mixed != nullptr
                         ? lower_mixed(*mixed, definition_->name, *operator_, expected, call)
                         : operator_->lower(call);
    require(outputs.size() == expected.outputs.size(), "it declares ", expected.outputs.size(),
            " outputs, but has ", outputs.size());
    for (Value& output : outputs) {
      if (output.rank() == 0 && !call.mode().numpy_shape) output = reshape(output, {1});
      if (!fault_.empty()) output = failing(output, fault_);
    }
    return outputs;
  });
}

void Instance::complete_shapes(PartialShapes& shapes, Mode mode) const {
  if (dispatch_ == Dispatch::kProcedure) {
    blamed([&] { operator_->complete_shapes(shapes); });
    return;
  }
  if (shapes.inputs.empty()) {
    // A shape given as an attribute may have unknown sizes, which cannot be lowered.
    PartialShapes stated{{}, std::vector<PartialShape>(shapes.outputs.size())};
    operator_->complete_shapes(stated);
    if (PartialShape& shape = stated.outputs[0]) {
      if (!mode.numpy_shape) std::replace(shape->begin(), shape->end(), int64_t{0}, kUnknown);
      if (mode.numpy_shape || !shape->empty()) blamed([&] { merge(shapes.outputs[0], shape); });
      return;
    }
  }
  if (!std::all_of(shapes.inputs.begin(), shapes.inputs.end(), is_complete)) {
    blamed([&] { operator_->complete_shapes(shapes); });
    if (!std::all_of(shapes.inputs.begin(), shapes.inputs.end(), is_complete)) return;
  }
  Graph graph;
  Values inputs;
  for (const PartialShape& shape : shapes.inputs)
    inputs.push_back(graph.add_input({shape.value_or(Shape())}));
  Call call(graph, inputs, mode);
  const Values outputs = build(call);
  blamed([&] {
    for (size_t i = 0; i < outputs.size(); ++i) merge(shapes.outputs[i], outputs[i].shape());
  });
}

void Instance::complete_types(PartialTypes& types) const {
  const std::shared_ptr<const Signature> held = signature();
  const Signature& ports = *held;
  blamed([&] {
    if (operator_->complete_types(types)) return;
    std::optional<DType> main;
    for (size_t i = 0; i < ports.inputs.size(); ++i) {
      if (!main && ports.inputs[i].port.typing == Typing::kSame) main = types.inputs[i];
    }
    for (size_t i = 0; i < ports.outputs.size(); ++i) {
      if (!main && !ports.outputs[i].dtype && ports.outputs[i].typing == Typing::kSame)
        main = types.outputs[i];
    }
    const std::optional<DType> wide = main ? std::optional(widened(*main)) : std::nullopt;
    for (size_t i = 0; i < ports.inputs.size(); ++i) {
      const auto& [name, port] = ports.inputs[i];
      if (port.typing == Typing::kSame) merge_type(types.inputs[i], main, name);
      if (port.typing == Typing::kWidened && types.inputs[i] != main)
        merge_type(types.inputs[i], wide, name);
    }
    for (size_t i = 0; i < ports.outputs.size(); ++i) {
      const auto& [name, dtype, typing] = ports.outputs[i];
      const std::optional<DType> implied = typing == Typing::kWidened ? wide : main;
      merge_type(types.outputs[i], dtype ? dtype : implied, name);
    }
  });
}

}  // namespace mxrt::ops
