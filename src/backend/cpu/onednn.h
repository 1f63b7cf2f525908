#pragma once

// What the kernels on oneDNN share.

#include <dnnl.hpp>

#include "backend/cpu/kernels.h"
#include "backend/cpu/signals.h"

namespace mxrt::cpu {

using Layout = dnnl::memory::desc;
constexpr auto kFloat = dnnl::memory::data_type::f32;

inline const dnnl::engine& engine() {
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

struct Binding {
  int argument;
  const Layout& layout;
  void* data;
};

inline void execute(const dnnl::primitive& primitive, std::initializer_list<Binding> bindings) {
  thread_local dnnl::stream stream(engine());
  std::unordered_map<int, dnnl::memory> arguments;
  for (const auto& [argument, layout, data] : bindings) {
    if (layout.get_size() > 0) arguments.emplace(argument, dnnl::memory(layout, engine(), data));
  }
  // The other kinds may be built on its product.
  std::optional<SignalsHeld> held;
  if (primitive.get_kind() != dnnl::primitive::kind::reorder) held.emplace();
  primitive.execute(stream, arguments);
  stream.wait();
}

inline dnnl::primitive_attr with_own_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

class Reorder final : public Kernel {
 public:
  Reorder(const Layout& from, const Layout& to)
      : from_(from),
        to_(to),
        primitive_(dnnl::reorder::primitive_desc(engine(), from, engine(), to)) {}

  void apply(void* from, void* to) const {
    execute(primitive_, {{DNNL_ARG_FROM, from_, from}, {DNNL_ARG_TO, to_, to}});
  }
  void run(const Launch& launch) const override { apply(launch.operands[0], launch.operands[1]); }

 private:
  Layout from_;
  Layout to_;
  dnnl::reorder primitive_;
};

}  // namespace mxrt::cpu
