// Operators of 1.9.1 that are not written yet. Their names exist, so that the error can say so.

#include <sstream>

#include "ops/operator.h"

namespace mxrt::ops {
namespace {

struct Postponed final : Operator {
  explicit Postponed(std::string_view family) : family(family) {}
  std::string_view family;
  std::map<std::string, std::string> attributes;

  void declare(Declaration& d) override {
    d.other_attributes(&attributes);
    d.inputs("arg", 1);
  }
  void validate() const override {
    fail_as(ErrorKind::kNotImplemented, family, " operators are left for a later version of mxrt");
  }
  Values lower(Call& /*in*/) const override { return {}; }
};

void postpone(std::string_view family, std::string_view prefix, const std::string& names) {
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    define(join_text(prefix, name),
           join_text("Left for a later version, as all of ", family, " is."), Postponed(family));
  }
}

const Family kFamily([] {
  postpone("INT8", "_contrib_",
           "quantize quantize_v2 quantize_asym dequantize requantize calibrate_entropy");
  postpone("INT8", "_contrib_quantized_",
           "act batch_norm concat conv elemwise_add elemwise_mul embedding flatten "
           "fully_connected pooling rnn");
  postpone("intgemm", "_contrib_intgemm_",
           "fully_connected maxabsolute prepare_data prepare_weight take_weight");
  postpone("DGL", "_contrib_",
           "dgl_adjacency dgl_csr_neighbor_non_uniform_sample dgl_csr_neighbor_uniform_sample "
           "dgl_graph_compact dgl_subgraph edge_id");
  postpone("TVM", "_contrib_tvm_", "dot dot_fallback vadd");
  postpone("TensorRT", "_", "TensorRT");
});

}  // namespace
}  // namespace mxrt::ops
