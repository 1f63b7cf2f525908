#include "runtime/launch.h"

#include <algorithm>

#include "base/inline_vector.h"
#include "runtime/invoke.h"
#include "runtime/profiler.h"

namespace mxrt {
namespace {

void run(const Program& program, Arrays inputs, Arrays outputs,
         const compiler::Arguments& arguments) {
  InlineVector<compiler::Tensor> tensors;
  InlineVector<std::byte*> results;
  for (const NDArray* input : inputs) tensors.push_back({input->data(), input->version()});
  for (const NDArray* output : outputs) results.push_back(output->data());
  blaming(
      [&] {
        const compiler::Plan& plan = program.plan.value();
        if (!profiler::is_active()) return plan.run(tensors, results, arguments);
        profiler::run_recorded(program.name, plan, tensors, results, arguments);
      },
      program.name);
}

std::vector<NDArray> held(Arrays arrays) {
  std::vector<NDArray> copies;
  for (const NDArray* array : arrays) copies.push_back(array->detached());
  return copies;
}

void submit(const std::shared_ptr<const Program>& program, Arrays inputs, Arrays outputs,
            const compiler::Arguments& arguments) {
  InlineVector<engine::Variable*> reads;
  InlineVector<engine::Variable*> writes;
  for (const NDArray* input : inputs) reads.push_back(input->variable());
  for (const NDArray* output : outputs) writes.push_back(output->variable());
  for (const int input : program->updates) writes.push_back(reads[input]);

  engine::Engine& engine = engine::Engine::get();
  if (engine.try_run({reads, writes}, [&] { run(*program, inputs, outputs, arguments); })) return;
  engine.push({reads, writes},
              [program, inputs = held(inputs), outputs = held(outputs), random = arguments.random,
               scalars = std::vector(arguments.scalars.begin(), arguments.scalars.end())] {
                run(*program, pointers_to(inputs), pointers_to(outputs), {scalars, random});
              });
}

/// The plan knows only about the inputs that it writes itself.
bool is_spoiled(const Program& program, Arrays inputs, Arrays outputs, int index) {
  const NDArray& input = *inputs[index];
  const auto overlaps = [&](const NDArray* array) { return array->overlaps(input); };
  const auto other_overlaps = [&](int other) { return other != index && overlaps(inputs[other]); };
  const auto holds_it = [&](const std::vector<int>& list) {
    return std::find(list.begin(), list.end(), index) != list.end();
  };
  return (std::any_of(outputs.begin(), outputs.end(), overlaps) ||
          std::any_of(program.updates.begin(), program.updates.end(), other_overlaps)) &&
         !holds_it(program.replaces) && !holds_it(program.updates);
}

}  // namespace

void launch(const std::shared_ptr<const Program>& program, Arrays inputs, Arrays outputs,
            const compiler::Arguments& arguments) {
  std::vector<NDArray> safe;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!is_spoiled(*program, inputs, outputs, i)) continue;
    if (safe.empty()) safe = held(inputs);
    safe[i] = copy_of(safe[i]);
  }
  submit(program, safe.empty() ? inputs : pointers_to(safe), outputs, arguments);
}

}  // namespace mxrt
