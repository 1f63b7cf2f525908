#include "ops/registry.h"

#include <map>
#include <sstream>

#include "base/suggest.h"
#include "ops/numpy/aliases.h"

namespace mxrt::ops {
namespace {

/// These also answer to _sparse_<name>, which puts them in the namespace `sparse`.
constexpr std::string_view kSparseNames =
    " ElementWiseSum Embedding FullyConnected LinearRegressionOutput LogisticRegressionOutput "
    "MAERegressionOutput _contrib_round_ste _contrib_sign_ste abs adam_update add_n arccos arccosh "
    "arcsin arcsinh arctan arctanh broadcast_add broadcast_div broadcast_minus broadcast_mul "
    "broadcast_plus broadcast_sub cast_storage cbrt ceil clip concat cos cosh degrees dot "
    "elemwise_add elemwise_div elemwise_mul elemwise_sub exp expm1 fix floor ftrl_update gamma "
    "gammaln log log10 log1p log2 make_loss mean negative norm radians relu rint round rsqrt "
    "sgd_mom_update sgd_update sigmoid sign sin sinh slice sqrt square stop_gradient sum tan tanh "
    "trunc where zeros_like ";

struct Registry {
  std::vector<const Definition*> all;
  std::map<std::string, const Definition*, std::less<>> by_name;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

class Describer final : public Declaration {
 public:
  explicit Describer(Definition& definition) : definition_(&definition) {}

  void hint(std::string_view name) override {
    definition_->attributes.push_back(
        {std::string(name), "object", "None", "Accepted for compatibility; has no effect."});
  }
  void other_attributes(std::map<std::string, std::string>* /*all*/) override {
    definition_->open = true;
  }
  void input_count(std::string_view name, int64_t* /*count*/) override {
    definition_->input_count_attribute = name;
    definition_->variadic = true;
  }
  void inputs(std::string_view /*name*/, int64_t /*count*/) override {
    definition_->variadic = true;
  }

 private:
  void on_attribute(std::string_view name, Field field, std::string_view doc, Need need,
                    std::string_view choices) override {
    AttributeInfo info{std::string(name), annotation(field), std::nullopt, std::string(doc)};
    if (need == Need::kOptional) info.default_value = spell(field);
    if (!choices.empty()) info.doc += join_text(" One of ", choices, ".");
    std::istringstream words{std::string(choices)};
    // Those after a doubled bar came with MXNet 2.0. Programs compare the list with 1.9.1's.
    for (std::string word; std::getline(words, word, '|') && !word.empty();)
      info.choices.push_back(word);
    definition_->attributes.push_back(std::move(info));
  }
  void on_input(std::string_view name, Port /*port*/) override {
    definition_->inputs.emplace_back(name);
  }

  Definition* definition_;
};

}  // namespace

void define_operator(std::string_view names, std::string_view doc, Factory factory) {
  auto* definition = new Definition;  // lives as long as the process
  definition->doc = doc;
  definition->factory = std::move(factory);
  Describer describer(*definition);
  definition->factory()->declare(describer);
  if (definition->variadic) definition->inputs.clear();
  registry().all.push_back(definition);

  const auto enter = [&](const std::string& name) {
    require(registry().by_name.emplace(name, definition).second, "operator ", name,
            " is defined twice");
    (definition->name.empty() ? definition->name : definition->aliases.emplace_back()) = name;
  };
  std::istringstream words{std::string(names)};
  for (std::string name; words >> name;) {
    enter(name);
    if (kSparseNames.find(join_text(" ", name, " ")) != std::string::npos) enter("_sparse_" + name);
    if (name.starts_with("_image_")) enter("_npx_" + name);
    const std::string key = join_text(" ", name, "=");
    for (size_t at = 0; (at = kNumpyAliases.find(key, at)) != std::string::npos;) {
      at += key.size();
      enter(std::string(kNumpyAliases.substr(at, kNumpyAliases.find(' ', at) - at)));
    }
  }
}

const std::vector<const Definition*>& all_operators() { return registry().all; }

const Definition& find_operator(std::string_view name) {
  const auto& by_name = registry().by_name;
  if (const auto found = by_name.find(name); found != by_name.end()) return *found->second;
  std::vector<std::string_view> known;
  for (const auto& entry : by_name) known.push_back(entry.first);
  fail("there is no operator '", name, "' in this version of mxrt.", suggest(name, known));
}

}  // namespace mxrt::ops
