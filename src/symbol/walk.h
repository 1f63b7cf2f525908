#pragma once

#include <mutex>

#include "runtime/call/invoke.h"
#include "symbol/infer.h"

namespace mxrt {

class CachedOp;

/// The device for each value of the attribute ctx_group.
using Placement = std::map<std::string, Context>;
/// That of the node's group, if it has one that is placed.
std::optional<Context> placed(const SymbolNode& node, const Placement& placement);

/// Is shown the arrays between a symbol's operators.
struct Monitor {
  std::function<void(const std::string& name, const std::string& op, const NDArray& array)> show;
  /// Each operator's inputs too.
  bool inputs = false;
  /// With those, each variable under its own name.
  bool variables = false;
};

/// A symbol that cannot be one plan, cut into stages. Each is a run of ordinary operators, which is
/// one plan, or else one procedure or sparse operator.
class Walk {
 public:
  struct Options {
    /// For each variable.
    std::vector<StorageType> storage;
    std::vector<bool> parameters;
    Placement placement;
    /// Every operator is a stage, as a monitor needs.
    bool one_by_one = false;
  };

  /// The index must outlive it.
  Walk(const SymbolIndex& index, const Options& options);
  ~Walk();
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;

  std::vector<NDArray> run(Arrays inputs, Context context, const Monitor* monitor) const;

 private:
  struct Stage {
    std::vector<SymbolNodePointer> nodes;
    std::optional<Context> context;
    /// Entries of the index.
    std::vector<size_t> inputs{};
    std::vector<size_t> outputs{};
    std::vector<size_t> last_uses{};
    /// Null for a single node.
    std::unique_ptr<CachedOp> graph{};
  };

  void connect(Stage& stage, const std::vector<size_t>& last_reader,
               const std::vector<bool>& is_parameter);
  std::vector<NDArray> run_node(const SymbolNode& node, const std::vector<NDArray>& operands,
                                Arrays inputs, Context context) const;
  ops::PartialShape inferred_shape(const SymbolNode& node, Arrays inputs) const;

  const SymbolIndex* index_;
  std::vector<Stage> stages_;

  /// The latest inference, for nodes whose shape their users decide.
  mutable std::mutex mutex_;
  mutable std::vector<ops::PartialShape> given_shapes_;
  mutable std::vector<ops::PartialShape> shapes_;
};

}  // namespace mxrt
