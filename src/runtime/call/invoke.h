#pragma once

#include "ir/function.h"
#include "ops/registry.h"
#include "runtime/array/ndarray.h"
#include "runtime/call/plan_cache.h"

namespace mxrt {

struct CallOptions {
  /// Arrays to write the results to; otherwise new ones are made.
  std::span<NDArray* const> out{};
  /// By default that of the first of `out`, or else of the first input.
  std::optional<Context> context{};
  /// By default the cache of eager operators.
  PlanCache* cache = nullptr;
  /// For a graph that repeats the draws of an earlier call.
  std::optional<compiler::RandomKey> random{};
  /// Receives the inputs that the function writes.
  std::vector<int>* updated = nullptr;
};

/// Calls a function on arrays, and records the call if a gradient may be asked of it.
/// A mistake in shapes or types throws here; a bad value, where the result is read.
std::vector<NDArray> invoke(const ir::Function& function, Arrays inputs,
                            const CallOptions& options = {});

/// The same for an operator by its name.
std::vector<NDArray> invoke(std::string_view name, const std::vector<NDArray>& inputs,
                            const ops::Attributes& attributes = {});
/// The same as one plan, which is right only for dense arrays and a function that has a graph.
std::vector<NDArray> invoke_plan(const ir::Function& function, Arrays inputs,
                                 const CallOptions& options = {});
/// For a call that is not one plan: moves its results to `out`, unless that is empty.
std::vector<NDArray> deliver(const ir::Function& function, std::vector<NDArray> results,
                             std::span<NDArray* const> out);

/// For an operator without inputs: adds the shape and dtype of `out` to attributes that lack them.
void take_type_from(const NDArray& out, const ops::Definition& definition,
                    ops::Attributes& attributes);

/// Records a call whose one result the caller makes by other means, given its shape.
NDArray invoke_without_plan(const ir::Function& function, Arrays inputs, Context context,
                            const std::function<NDArray(const Shape&)>& make);
/// The same as `invoke` for a function whose result is the memory of its input from element
/// `offset` on.
NDArray invoke_as_view(const ir::Function& function, const NDArray& input, int64_t offset);

// What the runtime itself needs. These are recorded like any other call.

NDArray zeros(const TensorType& type, Context context);
NDArray ones(const TensorType& type, Context context);
NDArray zeros_like(const NDArray& model);
NDArray copy_of(const NDArray& source);
/// The array itself if it has that dtype.
NDArray with_dtype(const NDArray& array, DType dtype);
/// These two may cross devices. No other call does.
NDArray copy_to(const NDArray& source, Context context);
void copy_into(NDArray& target, const NDArray& source);
NDArray sum_of(const NDArray& a, const NDArray& b);
void add_into(NDArray& target, const NDArray& more);

}  // namespace mxrt
