#pragma once

#include <optional>

#include "base/shape.h"

namespace mxrt::ops {

constexpr int64_t kUnknown = -1;

/// Null if even the rank is unknown. A size may be kUnknown.
using PartialShape = std::optional<Shape>;

bool is_complete(const PartialShape& shape);
/// Adds what `more` knows to `shape`. Throws if they disagree.
void merge(PartialShape& shape, const PartialShape& more);
/// Makes the shapes equal, each learning from the others.
void unify(const std::vector<PartialShape*>& shapes);
/// The product of the sizes of the axes in [begin, end), or kUnknown.
int64_t known_count(const Shape& shape, int64_t begin, int64_t end);

/// What inference knows so far of one node's inputs and outputs.
struct PartialShapes {
  std::vector<PartialShape> inputs;
  std::vector<PartialShape> outputs;

  void unify_all();
};

struct PartialTypes {
  std::vector<std::optional<DType>> inputs;
  std::vector<std::optional<DType>> outputs;
};

}  // namespace mxrt::ops
