#include "ops/optimizer/update.h"

namespace mxrt::ops {
namespace {

constexpr int64_t kMaxWeights = 1 << 16;

}  // namespace

Value Step::operator()(const PerWeight& numbers) const {
  if (update->form.arity == Arity::kOne) return (*this)(numbers.one);
  require(std::ssize(numbers.several) == update->count, numbers.plural, " must have ",
          update->count_name, "=", update->count, " entries, but has ", numbers.several.size());
  return (*this)(numbers.several[index]);
}

Value Step::shared(size_t position, int64_t length) const {
  const Value input = (*call)[update->count * update->inputs_per_weight() + position];
  require(input.size() == length, update->all_shared_names()[position], " has shape ",
          input.shape(), ", but must hold ", length, length == 1 ? " number" : " numbers");
  return cast(flat(input), weight.dtype());
}

Value Step::with_scale_input(size_t position, const std::function<Value()>& rule) {
  const Value scale = reshape(shared(position, 1), {});
  // Before the rule, so that all the rest can be one loop.
  const Value usable = logical_and(scale, is_finite(scale));
  const Values before = states;
  const Value unmoved = weight;
  grad = grad * scale;
  const Value moved = rule();
  for (size_t k = 0; k < before.size(); ++k) states[k] = select(usable, states[k], before[k]);
  return select(usable, moved, unmoved);
}

void Update::declare_each(Declaration& d, PerWeight& numbers, std::string_view doc,
                          Need need) const {
  if (form.arity == Arity::kOne) {
    d.attribute(numbers.singular, &numbers.one, doc, need);
  } else {
    d.attribute(numbers.plural, &numbers.several, doc, kRequired);
  }
}

void Update::declare_laziness(Declaration& d, bool& lazy_update) const {
  if (form.arity != Arity::kOne) return;
  d.attribute("lazy_update", &lazy_update, "Changes only the rows that a row_sparse grad has.");
}

void Update::declare(Declaration& d) {
  declare_attributes(d);
  const bool several = form.arity != Arity::kOne;
  if (several) {
    d.attribute(count_name, &count, "The number of weights.");
    require(count >= 1 && count <= kMaxWeights, count_name, " must be from 1 to ", kMaxWeights,
            ", not ", count);
    d.attribute(
        "use_scale", &use_scale,
        "A last input multiplies the gradients. Unless finite, or if zero, nothing changes.");
    d.outputs(count);
    d.inputs("weight_", 1);  // makes the operator variadic; the rest differ in name and typing
  }
  if (form.arity == Arity::kFused)
    d.attribute("master_copy", &form.master_copy, "A float32 copy follows each weight's states.");

  const Names states = state_names();
  for (int64_t i = 0; i < count; ++i) {
    const std::string suffix = several ? "_" + std::to_string(i) : "";
    const auto input = [&](std::string name, Port port) { d.input(name += suffix, port); };
    if (!several || i > 0) input("weight", {});
    input("grad", {});
    for (const std::string_view name : states) input(std::string(name), kState);
    if (form.master_copy) input("weight32", kState);
  }
  for (const std::string_view name : all_shared_names()) d.input(name, {.typing = Typing::kFree});
  if (form.master_copy && !moves_weight) d.output("output", std::nullopt, Typing::kWidened);
}

Values Update::lower(Call& in) const {
  const Names names = state_names();
  const size_t stride = inputs_per_weight();
  const auto store = [&](size_t input, Value value) {
    in.update(input, cast(value, in[input].dtype()));
  };
  Values weights;
  for (int64_t i = 0; i < count; ++i) {
    const size_t first = i * stride;
    const size_t last = first + stride - 1;
    const Value weight = in[first];
    expect_float("weight", weight.dtype());
    const auto checked = [&](std::string_view name, size_t input, const Shape& shape) {
      expect_shape(name, in[input], shape, "the weight");
      return widen(in[input]);
    };
    Step s{this, &in, i, widen(weight), checked("grad", first + 1, weight.shape()), {}};
    for (size_t k = 0; k < names.size(); ++k) {
      s.states.push_back(
          checked(join_text("the state ", names[k]), first + 2 + k, state_shape(weight.shape())));
    }
    if (form.master_copy) s.weight = checked("weight32", last, weight.shape());

    const Value result =
        use_scale ? s.with_scale_input(shared_names().size(), [&] { return step(s); }) : step(s);
    for (size_t k = 0; k < names.size(); ++k) store(first + 2 + k, s.states[k]);
    if (form.master_copy && moves_weight) store(last, result);
    weights.push_back(form.master_copy && !moves_weight ? result : cast(result, weight.dtype()));
  }
  return weights;
}

void Update::complete_shapes(PartialShapes& shapes) const {
  const size_t stride = inputs_per_weight();
  const size_t states = state_names().size();
  for (int64_t i = 0; i < count && (i + 1) * stride <= shapes.inputs.size(); ++i) {
    PartialShape* own = &shapes.inputs[i * stride];
    unify({own, own + 1, &shapes.outputs[i]});
    if (form.master_copy) unify({own, own + stride - 1});
    if (const PartialShape& weight = *own) {
      for (size_t k = 0; k < states; ++k) merge(own[2 + k], state_shape(*weight));
    }
  }
}

}  // namespace mxrt::ops
