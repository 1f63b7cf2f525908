#include "backend/cpu/onednn/routine.h"

#include "backend/cpu/backend.h"
#include "backend/cpu/signals.h"
#include "backend/cpu/team.h"

namespace mxrt::cpu {

const dnnl::engine& engine() {
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

dnnl::primitive_attr with_own_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Routine::Routine(const dnnl::primitive_desc_base& description)
    : primitive_(description.get()),
      scratch_(description.scratchpad_desc()),
      threads_(thread_count()) {}

void Routine::run(std::initializer_list<Binding> bindings, std::byte* scratch) const {
  std::unordered_map<int, dnnl::memory> arguments;
  const auto bind = [&](const Binding& binding) {
    if (binding.layout.get_size() > 0)
      arguments.emplace(binding.argument, dnnl::memory(binding.layout, engine(), binding.data));
  };
  std::ranges::for_each(bindings, bind);
  bind({DNNL_ARG_SCRATCHPAD, scratch_, scratch});
  with_team_of(threads_, [&] {
    thread_local dnnl::stream stream(engine());
    // The other kinds may be built on its product.
    std::optional<SignalsHeld> held;
    if (primitive_.get_kind() != dnnl::primitive::kind::reorder) held.emplace();
    primitive_.execute(stream, arguments);
    stream.wait();
  });
}

Reorder::Reorder(const Layout& from, const Layout& to)
    : from_(from),
      to_(to),
      routine_(dnnl::reorder::primitive_desc(engine(), from, engine(), to, with_own_scratch())) {}

void Reorder::apply(void* from, void* to) const {
  // Few reorders need any, and a Packing is given none.
  std::vector<std::byte> scratch(routine_.scratch_bytes());
  routine_.run({{DNNL_ARG_FROM, from_, from}, {DNNL_ARG_TO, to_, to}}, scratch.data());
}

}  // namespace mxrt::cpu
