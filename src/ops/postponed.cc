// Operators of 1.9.1 that are not written yet. Their names exist, so that the error can say so.

#include <sstream>

#include "ops/operator.h"

namespace mxrt::ops {
namespace {

struct Missing {
  std::string_view name;
  std::string_view advice;
};

struct Postponed final : Operator {
  explicit Postponed(Missing family) : family(family) {}
  Missing family;
  std::map<std::string, std::string> attributes;

  void declare(Declaration& d) override {
    d.other_attributes(&attributes);
    d.inputs("arg", 1);
  }
  void validate() const override {
    fail_as(ErrorKind::kNotImplemented, family.name,
            " operators are left for a later version of mxrt. ", family.advice);
  }
  Values lower(Call& /*in*/) const override { return {}; }
};

void postpone(Missing family, std::string_view prefix, const std::string& names) {
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    define(join_text(prefix, name),
           join_text("Left for a later version, as all of ", family.name, " is."),
           Postponed(family));
  }
}

const Family kFamily([] {
  constexpr std::string_view kFloat = "Use the float model, if need be in bfloat16 with mx.amp.";
  postpone({"Recurrent INT8", kFloat}, "_contrib_", "quantize_asym quantized_rnn");
  postpone({"intgemm", kFloat}, "_contrib_intgemm_",
           "fully_connected maxabsolute prepare_data prepare_weight take_weight");
  postpone({"DGL", "The package dgl samples graphs itself, and runs on mxrt."}, "_contrib_",
           "dgl_adjacency dgl_csr_neighbor_non_uniform_sample dgl_csr_neighbor_uniform_sample "
           "dgl_graph_compact dgl_subgraph edge_id");
  postpone({"TVM", "Use dot and broadcast_add."}, "_contrib_tvm_", "dot dot_fallback vadd");
  postpone({"TensorRT", "Give TensorRT what mx.onnx.export_model writes."}, "_", "TensorRT");
});

}  // namespace
}  // namespace mxrt::ops
