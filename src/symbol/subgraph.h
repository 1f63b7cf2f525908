#pragma once

#include "symbol/cached_op.h"
#include "symbol/infer.h"

namespace mxrt {

/// A graph that a control-flow operator calls, and which of that operator's inputs it takes.
class Subgraph {
 public:
  /// `sources` holds an input of the operator for each variable of the graph.
  Subgraph(const Symbol& symbol, Ints sources, int64_t input_count, int64_t output_count);

  const Ints& sources() const { return sources_; }

  // Each takes one entry for every input of the operator, and returns those of the graph's outputs.

  std::vector<NDArray> run(const std::vector<NDArray>& inputs, Context context) const;
  /// Whether the only output's only element is not zero.
  bool holds(const std::vector<NDArray>& inputs, Context context) const;
  /// These two also add what they learn to `inputs`.
  std::vector<ops::PartialShape> infer(std::vector<ops::PartialShape>& inputs) const;
  std::vector<PartialType> infer(std::vector<PartialType>& inputs) const;

 private:
  template <class Fact>
  std::vector<Fact> chosen(const std::vector<Fact>& inputs) const;

  CachedOp graph_;
  Ints sources_;
};

}  // namespace mxrt
