#pragma once

#include "ir/function.h"
#include "ir/graph.h"

namespace mxrt::ir {

/// Its kind, such as "matmul". For an elementwise primitive or a reduction, its function.
std::string_view name_of(const Primitive& primitive);
std::string_view name_of(Reducer reducer);
/// Its name and its fields. For a Fused node, those of the product and of what follows that.
std::string describe(const Primitive& primitive);
/// Such as "float32(2, 3)".
std::string describe(const TensorType& type);
/// A line for each node in use. `layers` may be null.
std::string describe(const Graph& graph, const Layers* layers = nullptr);

}  // namespace mxrt::ir
