#pragma once

// What the kernels on oneDNN share.

#include <dnnl.hpp>

#include "backend/cpu/kernels.h"

namespace mxrt::cpu {

using Layout = dnnl::memory::desc;
constexpr auto kFloat = dnnl::memory::data_type::f32;

const dnnl::engine& engine();
/// Every description needs these: with oneDNN's own scratchpad, only one thread may run it.
dnnl::primitive_attr with_own_scratch();

struct Binding {
  int argument;
  const Layout& layout;
  void* data;
};

/// One of oneDNN's primitives. Any thread may run it, and several at once.
class Routine {
 public:
  Routine() = default;
  explicit Routine(const dnnl::primitive_desc_base& description);

  int64_t scratch_bytes() const { return static_cast<int64_t>(scratch_.get_size()); }
  void run(std::initializer_list<Binding> bindings, std::byte* scratch) const;

 private:
  dnnl::primitive primitive_;
  Layout scratch_;
  /// Its work and its scratch are divided for a team of this size.
  int threads_ = 1;
};

class Reorder {
 public:
  Reorder(const Layout& from, const Layout& to);

  void apply(void* from, void* to) const;

 private:
  Layout from_;
  Layout to_;
  Routine routine_;
};

}  // namespace mxrt::cpu
