#include "backend/post_ops.h"

#include "ir/match.h"

namespace mxrt {
namespace {

using namespace ir;         // NOLINT(google-build-using-namespace): nearly every name is from these
using namespace ir::match;  // NOLINT(google-build-using-namespace)

/// Moves `last` from the product to the last node that they cover.
PostOps read(const Graph& graph, PostOps::UpTo limit, int& last) {
  last = graph.input_count();
  const std::vector<int> readers = sole_readers(graph);
  const auto take = [&](auto pattern) {
    for (int id = last + 1; id < graph.size(); ++id) {
      if (bind(last, pattern)(graph, id)) return true;
    }
    return false;
  };
  // A value with several readers is the start of a longer activation.
  const auto so_far = [&](const Graph&, int id) { return id == last && readers[id] >= 0; };
  PostOps found;
  found.bias = take(call(Fn::add, so_far, all(kView, past(kView, node<Input>()))));
  found.residual = take(call(Fn::add, so_far, node<Input>()));
  found.relu = limit != PostOps::UpTo::kResidual && take(call(Fn::relu, so_far));
  double top = 0;
  const auto has_one_reader = [&](const Graph&, int id) { return readers[id] >= 0; };
  const auto fits = [&](const Graph&, int) { return static_cast<float>(top) > 0; };
  if (!found.relu && limit == PostOps::UpTo::kCappedRelu &&
      take(call(Fn::minimum, all(has_one_reader, call(Fn::maximum, so_far, number(0))),
                all(positive_number(top), fits)))) {
    found.relu = true;
    found.ceiling = static_cast<float>(top);
  }
  return found;
}

}  // namespace

PostOps PostOps::of(const Primitive& primitive) {
  const auto* fused = std::get_if<Fused>(&primitive);
  int last = 0;
  return fused != nullptr ? read(*fused->body, UpTo::kCappedRelu, last) : PostOps();
}

int PostOps::claim(const Graph& offer, UpTo limit) {
  int last = 0;
  read(offer, limit, last);
  return last;
}

compiler::Layouts usual_layouts(const Node& node, compiler::Layout weights) {
  using enum compiler::Layout;
  using compiler::Layouts;
  Layouts layouts = match_kind(
      core_of(node.primitive), [](const MatMul&) { return Layouts{{kMatrices, kMatrices}}; },
      [&](const OneOf<Convolution, ConvolutionDataGradient> auto&) {
        return Layouts{{kChannelsLast, weights}, kChannelsLast};
      },
      [&](const ConvolutionWeightGradient&) {
        return Layouts{{kChannelsLast, kChannelsLast}, weights};
      },
      [](const Pooling auto&) {
        return Layouts{{kChannelsLast, kChannelsLast, kChannelsLast}, kChannelsLast};
      },
      [](const Gather&) { return Layouts{{kRowMajor, kAny}}; },
      [](const Scatter&) { return Layouts{{kRowMajor, kAny}, kRowMajor, 0}; },
      [](const auto&) { return Layouts{}; });
  layouts.operands.resize(node.operands.size(), kRowMajor);
  if (PostOps::of(node.primitive).residual) {
    layouts.operands.back() = layouts.results;
    layouts.updated_input = static_cast<int>(node.operands.size()) - 1;
  }
  return layouts;
}

}  // namespace mxrt
