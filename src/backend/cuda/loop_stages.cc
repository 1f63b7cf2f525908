#include "backend/cuda/loop_stages.h"

#include <algorithm>

namespace mxrt::cuda {

compiler::Loop with_reduce_instructions(compiler::Loop loop) {
  for (auto& [instruction, reducer] : loop.results) {
    if (!reducer) continue;
    loop.program.push_back({ir::Reduce{*reducer}, {instruction}, loop.program[instruction].dtype});
    instruction = static_cast<int>(loop.program.size()) - 1;
    reducer.reset();
  }
  return loop;
}

size_t input_of(const compiler::Loop& loop, size_t instruction) {
  return std::ranges::count_if(std::span(loop.program).first(instruction),
                               [](const auto& one) { return ir::is<ir::Input>(one.primitive); });
}

Phases::Phases(const compiler::Loop& loop, const Nest& nest)
    : in_walk(loop.program.size()), in_tail(loop.program.size()) {
  const size_t inputs = nest.dtypes.size() - loop.results.size();
  for (size_t i = 0; i < loop.results.size(); ++i)
    (nest.reduced[inputs + i] ? in_tail : in_walk)[loop.results[i].instruction] = true;
  for (int64_t id = std::ssize(loop.program) - 1; id >= 0; --id) {
    const bool reduces = ir::is<ir::Reduce>(loop.program[id].primitive);
    for (const int operand : loop.program[id].operands) {
      if (in_walk[id] || (in_tail[id] && reduces)) in_walk[operand] = true;
      if (in_tail[id] && !reduces) in_tail[operand] = true;
    }
  }
}

std::vector<Placed> place_in_stages(const compiler::Loop& loop, const Nest& nest) {
  const auto& program = loop.program;
  std::vector<Placed> placed(program.size());
  for (size_t id = 0; id < program.size(); ++id) {
    Placed& own = placed[id];
    own.varies =
        ir::is<ir::Random>(program[id].primitive) ||
        (ir::is<ir::Input>(program[id].primitive) && nest.moves_on_walk(input_of(loop, id)));
    for (const int operand : program[id].operands)
      own = {own.varies || placed[operand].varies, std::max(own.stage, placed[operand].stage)};
    if (ir::is<ir::Reduce>(program[id].primitive)) own = {false, own.stage + 1};
  }
  // What varies is put off until it is needed, since it takes many registers.
  std::vector<int> needed(program.size(), std::ranges::max(placed, {}, &Placed::stage).stage);
  for (const compiler::Loop::Result& result : loop.results)
    needed[result.instruction] = placed[result.instruction].stage;
  for (int64_t id = std::ssize(program) - 1; id >= 0; --id) {
    if (placed[id].varies) placed[id].stage = needed[id];
    const int stage = placed[id].stage - (ir::is<ir::Reduce>(program[id].primitive) ? 1 : 0);
    for (const int operand : program[id].operands)
      needed[operand] = std::min(needed[operand], stage);
  }
  return placed;
}

}  // namespace mxrt::cuda
