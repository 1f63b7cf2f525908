#pragma once

#include <any>
#include <memory>
#include <set>
#include <utility>

#include "ir/value.h"

namespace mxrt::ir {

/// Which operators compute in a half type, when they are given float32.
struct MixedPrecision {
  DType dtype;
  std::set<std::string> operators;
  /// These stay in the half type if all that they are given comes from it.
  std::set<std::string> followers{};
  /// These give a half result if their data is a sum with a half term, as after a residual branch.
  std::set<std::string> norms{};
};

/// The settings of the calling thread that change what a function computes.
struct Mode {
  bool training = false;
  /// Rank 0 and size 0 are real. Otherwise a scalar has shape (1,), and 0 means unknown.
  bool numpy_shape = false;
  /// Lives as long as the process, so that its address can be part of a plan's key.
  const MixedPrecision* mixed = nullptr;
};

/// A number that may change from call to call without a new plan, such as a learning rate.
/// The shape of a graph cannot depend on it.
struct Scalar {
  double number = 0;
  /// Its place among the call's arguments, or -1 if it is fixed in the graph.
  int slot = -1;
};

/// What a function is given to build its graph.
class Call {
 public:
  Call(Graph& graph, Values inputs, Mode mode)
      : graph_(&graph), inputs_(std::move(inputs)), mode_(mode) {}

  Graph& graph() const { return *graph_; }
  const Values& inputs() const { return inputs_; }
  Value operator[](size_t index) const { return inputs_.at(index); }
  Mode mode() const { return mode_; }

  /// The scalar as a Value of rank 0.
  Value scalar(Scalar scalar, DType dtype) const;

  /// Has `value` replace the contents of an input when the call ends.
  void update(size_t input, Value value);
  const std::vector<std::pair<size_t, Value>>& updates() const { return updates_; }

 private:
  Graph* graph_;
  Values inputs_;
  Mode mode_;
  std::vector<std::pair<size_t, Value>> updates_;
  InlineVector<int, 8> place_of_update_;
};

/// What it takes to call a function on dense arrays.
enum class Dispatch : uint8_t {
  /// One plan.
  kPlan,
  /// A result or a gradient may be sparse.
  kSparse,
  /// Its work depends on values, so it has no graph. See runtime/procedure.h.
  kProcedure,
};

using Layers = std::vector<std::string>;

/// Anything that turns input Values into output Values: an operator, a symbol, a gradient.
class Function {
 public:
  virtual ~Function() = default;
  virtual Values build(Call& call) const = 0;
  /// How messages refer to it.
  virtual std::string name() const = 0;
  /// The names for its nodes' `layer`, if it is made of several.
  virtual std::shared_ptr<const Layers> layers() const { return nullptr; }
  /// What a recorded call keeps of it, to be read back as a symbol. May be empty.
  virtual std::any origin() const { return {}; }

  /// Runs `body`, and puts the name before the message of any Error that it throws.
  template <class Body>
  auto blamed(const Body& body) const {
    try {
      return body();
    } catch (const Error& error) {
      fail_as(error.kind(), name(), ": ", error.what());
    }
  }

  Dispatch dispatch() const { return dispatch_; }
  /// Whether its gradient computes most values again, instead of having them kept.
  bool recomputes() const { return recomputes_; }
  /// Tells apart the functions that share a plan cache.
  const std::string& key() const { return key_; }
  /// The numbers of its Scalars, by slot.
  const std::vector<double>& arguments() const { return arguments_; }

 protected:
  Dispatch dispatch_ = Dispatch::kPlan;
  bool recomputes_ = false;
  std::string key_;
  std::vector<double> arguments_;
};

}  // namespace mxrt::ir
