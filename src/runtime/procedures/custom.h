#pragma once

// The operator `Custom`, whose work a front end supplies.

#include <map>

#include "runtime/procedures/procedure.h"

namespace mxrt {

/// One kind of custom operator, with its attributes set.
class CustomBehaviour {
 public:
  virtual ~CustomBehaviour() = default;

  /// The inputs are the arguments, then the auxiliary states.
  std::vector<std::string> arguments;
  std::vector<std::string> auxiliary;
  std::vector<std::string> outputs;

  virtual void complete_shapes(ops::PartialShapes& shapes) const = 0;
  virtual void complete_types(ops::PartialTypes& types) const = 0;
  virtual sparse::StorageTypes storage_types(const sparse::StorageTypes& inputs) const = 0;
  /// Records itself, with `record_rule`.
  virtual std::vector<NDArray> run(const std::vector<NDArray>& inputs, Context context) const = 0;
};

/// Takes all attributes, "op_type" among them.
using CustomFactory = std::function<std::shared_ptr<const CustomBehaviour>(
    const std::map<std::string, std::string>&)>;
/// The factory for "" serves every op_type that has none of its own.
void register_custom(const std::string& op_type, CustomFactory factory);

}  // namespace mxrt
