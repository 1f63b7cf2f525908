#include "runtime/call/user_kernel.h"

namespace mxrt {

void run_user_kernel(UserModule& module, const std::string& name, Context context,
                     const LaunchShape& shape, const std::vector<KernelArgument>& arguments) {
  require(context.type == DeviceType::kGpu, "kernel '", name, "' runs on a GPU, not on ", context);
  std::vector<engine::Region> reads;
  std::vector<engine::Region> writes;
  for (const KernelArgument& argument : arguments) {
    if (!argument.array) continue;
    require(argument.array.context() == context, "kernel '", name, "' runs on ", context,
            ", but is given an array on ", argument.array.context());
    reads.push_back(argument.array.region());
    if (argument.written) writes.push_back(argument.array.region_to_write());
  }
  const auto launch = [=, kernel = module.kernel(context.id, name)] {
    std::vector<std::byte*> addresses(arguments.size());
    std::vector<void*> pointers;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const KernelArgument& argument = arguments[i];
      if (argument.array) addresses[i] = argument.array.data();
      pointers.push_back(argument.array ? static_cast<void*>(&addresses[i])
                                        : const_cast<char*>(argument.bytes.data()));
    }
    blaming([&] { kernel(shape, pointers.data()); }, "kernel '", name, "'");
  };
  engine::Engine& engine = engine::Engine::get();
  if (!engine.try_run({reads, writes}, launch)) engine.push({reads, writes}, launch);
}

}  // namespace mxrt
