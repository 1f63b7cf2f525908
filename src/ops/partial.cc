#include "ops/partial.h"

#include <algorithm>

#include "base/error.h"

namespace mxrt::ops {

bool is_complete(const PartialShape& shape) {
  return shape && std::find(shape->begin(), shape->end(), kUnknown) == shape->end();
}

void merge(PartialShape& shape, const PartialShape& more) {
  if (!more) return;
  Shape merged = shape.value_or(*more);
  bool agree = merged.size() == more->size();
  for (size_t axis = 0; agree && axis < merged.size(); ++axis) {
    if (merged[axis] == kUnknown) merged[axis] = (*more)[axis];
    agree = merged[axis] == (*more)[axis] || (*more)[axis] == kUnknown;
  }
  require(agree, "an array has shape ", shape, ", but the others need ", more);
  shape = std::move(merged);
}

void unify(const std::vector<PartialShape*>& shapes) {
  PartialShape common;
  for (const PartialShape* shape : shapes) merge(common, *shape);
  for (PartialShape* shape : shapes) *shape = common;
}

int64_t known_count(const Shape& shape, int64_t begin, int64_t end) {
  const Shape part(shape.begin() + begin, shape.begin() + end);
  return is_complete(part) ? element_count(part) : kUnknown;
}

void PartialShapes::unify_all() {
  std::vector<PartialShape*> all;
  for (PartialShape& shape : inputs) all.push_back(&shape);
  for (PartialShape& shape : outputs) all.push_back(&shape);
  unify(all);
}

}  // namespace mxrt::ops
