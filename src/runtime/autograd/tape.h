#pragma once

#include <atomic>

#include "runtime/array/snapshot.h"
#include "runtime/call/specialization.h"

namespace mxrt {

enum class GradientRequest : uint8_t { kNone, kWrite, kAdd };
/// Throws for anything but "write", "add" and "null".
GradientRequest request_named(std::string_view name);

/// From the gradient of each output, which is dense, to that of each input. An empty one is zero.
using TapeRule = std::function<std::vector<NDArray>(const std::vector<NDArray>&)>;

/// A recorded call that is not a plan, and brings its own gradient.
struct RuledCall {
  std::string name;
  TapeRule rule;
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
  /// The input that each of the node's sources belongs to.
  std::vector<size_t> wanted;
};

/// A recorded call, or a variable whose gradient is asked for.
struct TapeNode {
  TapeNode() = default;
  /// Frees a long chain without recursion.
  ~TapeNode();
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;

  bool is_variable() const { return bool(gradient); }
  bool is_call() const { return call || ruled; }
  size_t output_count() const;
  /// Lets go of what the gradient needed. From then on the outputs count as constants.
  void release();

  // Of a call. The arrays that no gradient needs are left empty.
  std::shared_ptr<const Specialization> call;
  std::unique_ptr<RuledCall> ruled;  // in place of `call`
  uint64_t sequence = 0;
  std::vector<TapeEntry> sources;  // one for each wanted input
  std::vector<Snapshot> inputs;
  std::vector<Snapshot> outputs;
  std::vector<double> scalars;
  compiler::RandomKey random;
  Context context;

  // Of a variable.
  NDArray gradient;
  GradientRequest request = GradientRequest::kNone;
  /// Set by every backward pass that reaches it.
  std::atomic<bool> fresh = false;
};

/// Whether a gradient can flow from the array to some variable.
inline bool is_on_tape(const NDArray& array) {
  const TapeNode* node = array.entry().node.get();
  return node != nullptr && (node->is_call() || node->request != GradientRequest::kNone);
}

/// The node of a call that is about to run.
std::shared_ptr<TapeNode> record_inputs(const Derivative& derivative, Arrays inputs,
                                        const compiler::Arguments& arguments);
/// Completes it once the call is launched, and points the function's own outputs at it.
void record_outputs(const std::shared_ptr<TapeNode>& node,
                    std::shared_ptr<const Specialization> call, std::vector<NDArray>& outputs);

/// Both, for a call with a rule of its own, if a gradient may be asked of it. The rule must not
/// hold the outputs' tape entries, and needs a Snapshot of any array that others can write.
void record_rule(std::string name, Arrays inputs, std::vector<NDArray>& outputs, TapeRule rule);

/// For a user's rule, which may write to its head gradients, or later to what it has returned. The
/// backward pass then shares no memory with it.
TapeRule isolated(TapeRule rule);

/// Makes the array a variable, which cuts it off from how it was computed.
void mark_variable(NDArray& variable, const NDArray& gradient, GradientRequest request);

}  // namespace mxrt
