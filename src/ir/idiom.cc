#include "ir/idiom.h"

#include <array>

namespace mxrt::ir {
namespace {

/// A mark is a gradient annotation that changes nothing, and is known by its rule's address.
const std::shared_ptr<const GradientRule>& rule_of(Idiom idiom) {
  const GradientRule pass_on = [](const Values& /*inputs*/, Value /*result*/, Value gradient) {
    return Values{gradient};
  };
  static const std::array kRules{std::make_shared<const GradientRule>(pass_on),
                                 std::make_shared<const GradientRule>(pass_on)};
  return kRules.at(static_cast<size_t>(idiom));
}

}  // namespace

Value mark(Idiom idiom, Value result, const Values& inputs) {
  Values operands{result, result};
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  return result.graph().add(CustomGradient{rule_of(idiom)}, operands, result.type());
}

bool is_mark(Idiom idiom, const Node& node) {
  const auto* annotation = std::get_if<CustomGradient>(&node.primitive);
  return annotation != nullptr && annotation->rule == rule_of(idiom);
}

Values marked(Idiom idiom, Value value) {
  const Node& node = node_of(value);
  if (!is_mark(idiom, node)) return {};
  return value.graph().values({node.operands.begin() + 2, node.operands.end()});
}

}  // namespace mxrt::ir
