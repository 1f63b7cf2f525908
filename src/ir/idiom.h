#pragma once

// Marks on composite values, by which what consumes them can be fused with them.

#include "ir/graph.h"

namespace mxrt::ir {

/// Both are over the last axis.
enum class Idiom : uint8_t {
  /// (scores), and perhaps int64 lengths with the other axes
  kSoftmax,
  /// (scores)
  kLogSoftmax,
};

/// `result`, marked as the idiom of these inputs. Its gradient is unchanged.
Value mark(Idiom idiom, Value result, const Values& inputs);
bool is_mark(Idiom idiom, const Node& node);
/// The idiom's inputs, or nothing for a value without that mark.
Values marked(Idiom idiom, Value value);

}  // namespace mxrt::ir
