#pragma once

#include <mutex>

#include "runtime/array/ndarray.h"
#include "runtime/call/plan_cache.h"
#include "runtime/call/state.h"
#include "symbol/recorded_symbol.h"

namespace mxrt {

/// A plan, with what it takes to call it on arrays.
struct Program {
  /// How messages refer to it.
  std::string name;
  std::optional<compiler::Plan> plan;
  /// The types of the outputs that the plan writes to arrays, and the input each replaces or -1.
  std::vector<TensorType> outputs;
  std::vector<int> replaces;
  /// The inputs that it writes besides. They are the plan's last outputs.
  std::vector<int> updates;
  /// The inputs of which only the type matters.
  std::vector<int> unread{};
  /// Whether it is an optimizer's step.
  bool is_step = false;
};

/// A function given by a finished graph, and so for one set of input types.
class GraphFunction final : public ir::Function {
 public:
  GraphFunction(std::shared_ptr<const ir::Graph> graph, std::string name,
                std::vector<double> arguments)
      : graph_(std::move(graph)), name_(std::move(name)) {
    arguments_ = std::move(arguments);
  }

  ir::Values build(ir::Call& call) const override;
  std::string name() const override { return name_; }

 private:
  std::shared_ptr<const ir::Graph> graph_;
  std::string name_;
};

/// An array of a recorded call that its gradient needs. Outputs past the function's own are
/// values that the forward plan keeps just for that.
struct Saved {
  bool is_output;
  int index;
};

/// How to differentiate one specialization. Both ways take their saved arrays, then the gradient
/// of each output, and give the gradient of each wanted input.
class Derivative {
 public:
  int input_count = 0;
  std::vector<int> wanted;
  /// For each output, whether its gradient matters.
  std::vector<bool> reads_head_gradient;
  /// For each wanted input, the output whose gradient is also its own, or -1. `program` skips
  /// those.
  std::vector<int> passed_through;
  std::vector<Saved> saved;

  /// Compiled at first use.
  std::shared_ptr<const Program> program() const;

  /// The way that can be recorded in turn. It needs only inputs and outputs, which are on the tape
  /// themselves, and computes again what lies between them.
  std::vector<Saved> saved_for_recording;
  std::shared_ptr<const ir::Graph> recordable;
  mutable PlanCache recordable_plans{{}, 8};

  SymbolRecipe recipe;

 private:
  friend class Specializer;
  std::function<Program()> compile_;
  mutable std::once_flag compiled_;
  mutable std::shared_ptr<const Program> program_;
};

/// A function, compiled for one kind of call.
struct Specialization {
  Program forward;
  /// How many of the forward outputs are the function's own.
  size_t output_count = 0;
  int random_streams = 0;
  /// Null unless some gradient is wanted.
  std::unique_ptr<Derivative> derivative;
};

/// Everything about a call, beyond the function and its input types, that its plan depends on.
struct Request {
  compiler::Backend* backend;
  ir::Mode mode;
  compiler::Optimization optimization;
  /// The inputs whose gradient is wanted.
  std::span<const int> wanted;
  /// For each output that the caller supplies, the input with the same memory, or -1.
  std::span<const int> replaces;
  /// The caller has the outputs already, so there is no forward plan.
  bool skip_forward = false;
};

/// How many times this process has missed a cache.
int64_t specialization_count();

/// From the cache, or else compiled and put there.
std::shared_ptr<const Specialization> specialize(const ir::Function& function, Arrays inputs,
                                                 const Request& request, PlanCache& cache);

}  // namespace mxrt
