#include "runtime/procedures/custom.h"

#include "base/fork.h"

namespace mxrt {
namespace {

struct Factories {
  std::mutex& mutex = new_fork_safe_mutex();
  std::map<std::string, CustomFactory> by_type;
};

Factories& factories() {
  static auto* const instance = new Factories;
  return *instance;
}

CustomFactory factory_for(const std::string& op_type) {
  const std::lock_guard lock(factories().mutex);
  const auto& all = factories().by_type;
  const auto found = all.find(all.contains(op_type) ? op_type : "");
  require(found != all.end(), "no operator '", op_type, "' is registered");
  return found->second;
}

struct Custom final : Procedure {
  std::string op_type;
  std::map<std::string, std::string> attributes;
  std::shared_ptr<const CustomBehaviour> behaviour;

  void declare(ops::Declaration& d) override {
    d.attribute("op_type", &op_type, "The name that it was registered under.", ops::kRequired);
    d.other_attributes(&attributes);
    if (attributes.empty()) {
      d.inputs("data", 1);  // until there is an op_type, only their number is open
      return;
    }
    if (!behaviour) behaviour = factory_for(op_type)(attributes);
    for (const std::string& name : behaviour->arguments) d.input(name);
    for (const std::string& name : behaviour->auxiliary) d.input(name, {.auxiliary = true});
    for (const std::string& name : behaviour->outputs) d.output(name);
  }

  std::vector<NDArray> run(const std::vector<NDArray>& inputs, Context context) const override {
    return behaviour->run(inputs, context);
  }
  void complete_shapes(ops::PartialShapes& shapes) const override {
    behaviour->complete_shapes(shapes);
  }
  bool complete_types(ops::PartialTypes& types) const override {
    behaviour->complete_types(types);
    return true;
  }
  sparse::StorageTypes storage_types(const sparse::StorageTypes& inputs) const override {
    return behaviour->storage_types(inputs);
  }
};

const ops::Family kFamily([] {
  ops::define<Custom>("Custom", "An operator that was registered with mx.operator.register.");
});

}  // namespace

void register_custom(const std::string& op_type, CustomFactory factory) {
  const std::lock_guard lock(factories().mutex);
  factories().by_type[op_type] = std::move(factory);
}

}  // namespace mxrt
