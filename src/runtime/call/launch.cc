#include "runtime/call/launch.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/inline_vector.h"
#include "runtime/array/layout.h"
#include "runtime/call/invoke.h"
#include "runtime/profiler/profiler.h"

namespace mxrt {
namespace {

std::atomic<bool> overlapped_backward = false;

/// Every overlapped plan reads it.
engine::Variable& backlog() {
  static auto* const instance = new engine::Variable;
  return *instance;
}

void run(const Program& program, Arrays inputs, Arrays outputs,
         const compiler::Arguments& arguments, compiler::Observers observers = {}) {
  InlineVector<compiler::Tensor> tensors;
  InlineVector<std::byte*> results;
  for (const NDArray* input : inputs) tensors.push_back({input->data(), input->version()});
  for (const NDArray* output : outputs) results.push_back(output->data());
  std::vector<NDArray> copies;
  for (const int i : program.channels_last.inputs) {
    if (!inputs[i]->storage().lies_channels_last)
      tensors[i].data = copies.emplace_back(copy_as_channels_last(*inputs[i])).data();
  }
  blaming(
      [&] {
        if (!profiler::is_active())
          return program.plan.value().run(tensors, results, arguments, observers);
        profiler::run_recorded(program, tensors, results, arguments, observers);
      },
      program.names.graph);
}

void run_overlapped(const Program& program, Arrays inputs, Arrays outputs,
                    const compiler::Arguments& arguments) {
  // Views of one array share their variable.
  std::unordered_map<engine::Variable*, int> unfinished;
  for (const NDArray* output : outputs) ++unfinished[output->variable()];
  const std::function<void(size_t)> release = [&](size_t index) {
    const NDArray& output = *outputs[index];
    if (--unfinished[output.variable()] == 0)
      engine::Engine::get().release(*output.variable(), output.backend().fence());
  };
  run(program, inputs, outputs, arguments, {.output_done = &release});
}

std::vector<NDArray> held(Arrays arrays) {
  std::vector<NDArray> copies;
  for (const NDArray* array : arrays) copies.push_back(array->detached());
  return copies;
}

void submit(const std::shared_ptr<const Program>& program, Arrays inputs, Arrays outputs,
            const compiler::Arguments& arguments, bool overlapped) {
  // One list, filled in place: appending to two costs an eager call 1 or 2%.
  const size_t read_count = inputs.size() + (overlapped ? 1 : 0);
  InlineVector<engine::Region> regions;
  regions.resize(read_count + outputs.size() + program->updates.size());
  const auto reads = std::span(regions).first(read_count);
  const auto writes = std::span(regions).subspan(read_count);
  const ir::Ids& as_they_lie = program->channels_last.inputs;
  for (size_t i = 0, next = 0; i < inputs.size(); ++i) {
    const bool is_planned = next < as_they_lie.size() && std::cmp_equal(as_they_lie[next], i);
    next += is_planned ? 1 : 0;
    reads[i] = is_planned ? inputs[i]->region_as_it_lies() : inputs[i]->region();
  }
  // Thus x[:] = 0 mends a failed array.
  for (const int input : program->unread) reads[input].end = reads[input].begin;
  for (size_t i = 0; i < outputs.size(); ++i) {
    writes[i] = outputs[i]->region_to_write();
    writes[i].survives = program->is_step && program->replaces[i] >= 0;
  }
  for (size_t i = outputs.size(); i < writes.size(); ++i) {
    writes[i] = inputs[program->updates[i - outputs.size()]]->region_to_write();
    writes[i].survives = true;
  }
  for (const int i : program->channels_last.outputs) mark_channels_last(*outputs[i]);

  engine::Engine& engine = engine::Engine::get();
  if (overlapped) {
    reads.back() = {&backlog()};
  } else if (engine.try_run({reads, writes}, [&] { run(*program, inputs, outputs, arguments); })) {
    return;
  }
  engine.push({reads, writes}, [program, overlapped, inputs = held(inputs), outputs = held(outputs),
                                random = arguments.random,
                                scalars = std::vector(arguments.scalars.begin(),
                                                      arguments.scalars.end())] {
    if (overlapped)
      return run_overlapped(*program, pointers_to(inputs), pointers_to(outputs), {scalars, random});
    run(*program, pointers_to(inputs), pointers_to(outputs), {scalars, random});
  });
}

/// The inputs that the plan overwrites unknowingly: it knows only of those that it writes itself.
/// The written arrays are sorted by variable, since a graph may have thousands on either side.
void find_spoiled(const Program& program, Arrays inputs, Arrays outputs,
                  InlineVector<int>& spoiled) {
  const auto is_apart = [&](const NDArray* input) { return !input->overlaps(*outputs[0]); };
  if (outputs.size() == 1 && program.updates.empty() && std::ranges::all_of(inputs, is_apart))
    return;
  using Written = std::pair<const engine::Variable*, const NDArray*>;
  InlineVector<Written> written;
  for (const NDArray* output : outputs) written.emplace_back(output->variable(), output);
  for (const int input : program.updates)
    written.emplace_back(inputs[input]->variable(), inputs[input]);
  std::ranges::sort(written);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const auto same = std::ranges::equal_range(written, inputs[i]->variable(), {}, &Written::first);
    if (std::ranges::any_of(same, [&](const Written& w) { return w.second->overlaps(*inputs[i]); }))
      spoiled.push_back(i);
  }
  if (spoiled.empty()) return;
  InlineVector<int> known;
  for (const auto* list : {&program.replaces, &program.updates})
    known.insert(known.end(), list->begin(), list->end());
  std::ranges::sort(known);
  erase_if(spoiled, [&](int input) { return std::ranges::binary_search(known, input); });
}

}  // namespace

void launch(const std::shared_ptr<const Program>& program, Arrays inputs, Arrays outputs,
            const compiler::Arguments& arguments, bool is_backward) {
  std::vector<NDArray> safe;
  InlineVector<int> spoiled;
  find_spoiled(*program, inputs, outputs, spoiled);
  for (const int i : spoiled) {
    if (safe.empty()) safe = held(inputs);
    safe[i] = copy_of(safe[i]);
  }
  // A single operator has few gradients, and is over too soon to gain from this.
  constexpr size_t kMostOfAnOperator = 3;
  submit(program, safe.empty() ? inputs : pointers_to(safe), outputs, arguments,
         is_backward && overlapped_backward && outputs.size() > kMostOfAnOperator);
}

void set_overlapped_backward(bool enabled) { overlapped_backward = enabled; }

void await_overlapped_backward() {
  if (overlapped_backward)
    engine::Engine::get().wait({{}, std::array{engine::Region{&backlog()}}}, [] {});
}

}  // namespace mxrt
