#include "runtime/call/specialization.h"

#include "ops/optimizer/update.h"
#include "ops/registry.h"
#include "runtime/profiler/profiler.h"

namespace mxrt {
namespace {

std::atomic<int64_t> specializations = 0;

void report_pass(std::string_view name, double length) {
  if (profiler::is_active()) profiler::add_span("compile", name, profiler::now() - length);
}

PlanCache::Made make(const ir::Function& function, Arrays inputs, const compiler::Request& request,
                     const PlanCache& cache) {
  ++specializations;
  std::vector<TensorType> types;
  for (const NDArray* input : inputs) types.push_back(input->type());
  const auto made = std::make_shared<Specialization>(
      Specialization{compile(function, types, cache.parameters(), request)});
  const auto* op = dynamic_cast<const ops::Instance*>(&function);
  made->forward.is_step =
      op != nullptr && dynamic_cast<ops::Update*>(&op->implementation()) != nullptr;
  if (made->derivative) {
    made->origin = function.origin();
    made->gradient_plans = std::make_unique<PlanCache>(std::vector<uint64_t>(), 8);
  }
  // What the first plan hoists is most likely shared by all.
  const std::optional<compiler::Plan>& plan = made->forward.plan;
  return {made, made->bytes + (plan && cache.size() > 0 ? plan->own_hoisted_bytes() : 0)};
}

}  // namespace

ir::Values GraphFunction::build(ir::Call& call) const {
  return ir::inline_graph(*graph_, call.inputs(), call.graph());
}

compiler::Request request_on(compiler::Backend& backend, std::span<const int> wanted,
                             std::span<const int> replaces) {
  return {{&backend, thread_state().optimization, report_pass}, current_mode(), wanted, replaces};
}

std::shared_ptr<const Specialization> specialize(const ir::Function& function, Arrays inputs,
                                                 const compiler::Request& request,
                                                 PlanCache& cache) {
  const auto& [options, mode, wanted, replaces, skip_forward, channels_last, frees_layouts] =
      request;
  // Every eager call makes this key, so its words are gathered first and appended once.
  InlineVector<int64_t, 64> words{reinterpret_cast<intptr_t>(options.backend),
                                  options.backend->configuration(),
                                  static_cast<int64_t>(options.optimization),
                                  reinterpret_cast<intptr_t>(mode.mixed),
                                  mode.training,
                                  mode.numpy_shape,
                                  skip_forward,
                                  frees_layouts,
                                  std::ssize(inputs),
                                  std::ssize(wanted),
                                  std::ssize(replaces)};
  for (const int input : wanted) words.push_back(input);
  for (const int input : replaces) words.push_back(input);
  for (const NDArray* input : inputs) {
    words.push_back(static_cast<int64_t>(input->dtype()));
    words.push_back(std::ssize(input->shape()));
    for (const int64_t size : input->shape()) words.push_back(size);
  }
  for (const int input : channels_last) words.push_back(~int64_t{input});
  thread_local std::string key;
  key.assign(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t));
  key += function.key();
  std::shared_ptr<const Specialization> found = cache.find(key);
  if (found && !(found->forward.plan && found->forward.plan->is_provisional())) return found;
  compiler::Request anew = request;
  anew.options.recurs = found != nullptr;
  if (found) cache.erase(key);
  return cache.find_or_make(key, [&] { return make(function, inputs, anew, cache); });
}

ir::Ids find_channels_last(Arrays arrays) {
  ir::Ids found;
  for (int i = 0; i < std::ssize(arrays); ++i) {
    if (arrays[i]->is_channels_last()) found.push_back(i);
  }
  return found;
}

int64_t specialization_count() { return specializations; }

}  // namespace mxrt
