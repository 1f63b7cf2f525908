#pragma once

#include "compiler/compile.h"
#include "runtime/array/ndarray.h"
#include "runtime/call/plan_cache.h"
#include "runtime/call/state.h"

namespace mxrt {

using compiler::Derivative;
using compiler::Program;
using compiler::Saved;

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

/// A function, compiled for one kind of call.
struct Specialization : compiler::Compiled {
  /// Of the function, if a gradient is wanted.
  std::any origin{};
  /// For the derivative's recordable graph.
  std::unique_ptr<PlanCache> gradient_plans{};
};

/// With the switches of the calling thread.
compiler::Request request_on(compiler::Backend& backend, std::span<const int> wanted,
                             std::span<const int> replaces = {});

/// Which of them are, in order.
ir::Ids find_channels_last(Arrays arrays);

/// How many times this process has missed a cache.
int64_t specialization_count();

/// From the cache, or else compiled and put there.
std::shared_ptr<const Specialization> specialize(const ir::Function& function, Arrays inputs,
                                                 const compiler::Request& request,
                                                 PlanCache& cache);

}  // namespace mxrt
