// Runs a fused loop tile by tile: each instruction is one vector routine over a tile in L1, so
// memory is read and written once however long the program is, and nothing is compiled.

#include <array>

#include "backend/cpu/element.h"
#include "backend/cpu/loop/tiling.h"
#include "backend/cpu/parallel.h"
#include "ir/integers.h"

namespace mxrt::cpu {
namespace {

using compiler::Loop;

constexpr size_t kMaxOperands = size_t{2} * Loop::kMaxInstructions;
constexpr int64_t kTotalSize = 8;
constexpr int64_t kCacheLine = 64;

std::unique_ptr<Kernel> make_copy(const Step& step) {
  const int threads = threads_for(step.outputs[0].size() / 2);
  return kernel_from([tiling = Tiling(step), copy = copy_function(step.outputs[0].dtype),
                      threads](const Launch& launch) {
    parallel_ranges(tiling.task_count(), threads, [&](int64_t begin, int64_t end, int /*part*/) {
      std::array<int64_t, 2> offsets{};
      for (int64_t task = begin; task < end; ++task) {
        const TileShape shape = tiling.locate(task, 0, offsets.data());
        copy(launch.operands[1] + offsets[1], tiling.strides(1), launch.operands[0] + offsets[0],
             tiling.strides(0), shape);
      }
    });
  });
}

/// Bytes that are only cast to float32 are loaded as that, and those that are only cast from it and
/// stored stay float32 until then. Other integers take int64 tiles, which are slow to convert.
Loop with_bytes_as_floats(Loop loop) {
  auto& program = loop.program;
  if (std::ranges::none_of(program, ir::is_byte, &Loop::Instruction::dtype)) return loop;
  std::vector<bool> is_read(program.size());
  std::vector<bool> is_needed_as_integer(program.size());
  for (const auto& [primitive, operands, dtype] : program) {
    for (const int operand : operands) {
      is_read[operand] = true;
      if (!ir::is<ir::Cast>(primitive) || dtype != DType::kFloat32)
        is_needed_as_integer[operand] = true;
    }
  }
  for (const auto& [instruction, reducer] : loop.results) {
    is_needed_as_integer[instruction] = true;
    if (reducer) is_read[instruction] = true;
  }
  for (size_t i = 0; i < program.size(); ++i) {
    const auto& [primitive, operands, dtype] = program[i];
    const bool is_loaded = ir::is<ir::Input>(primitive) && !is_needed_as_integer[i];
    const bool is_stored =
        ir::is<ir::Cast>(primitive) && !is_read[i] && program[operands[0]].dtype == DType::kFloat32;
    if (ir::is_byte(dtype) && (is_loaded || is_stored)) program[i].dtype = DType::kFloat32;
  }
  return loop;
}

class LoopKernel final : public Kernel {
 public:
  explicit LoopKernel(const Step& step) : tiling_(step) {
    const Loop loop = with_bytes_as_floats(std::get<Loop>(step.work));
    require(loop.program.size() <= Loop::kMaxInstructions, "a fused loop is too long");
    translate(step, loop);
    route_results(step, loop);
    assign_registers(loop);
    spread_prefetches(step);

    threads_ = threads_for(element_count(loop.domain) * std::ssize(loop.program) / 3);
    // Too few tasks to share out: threads split each one, and their totals are merged afterwards.
    if (tiling_.task_count() < int64_t{4} * threads_)
      splits_ = std::min<int64_t>(threads_, tiling_.tiles_per_task());
    totals_bytes_ = round_up(tiling_.reduced(tiling_.full_tile()).size() * kTotalSize, kCacheLine);
  }

  int64_t scratch_bytes() const override {
    const int64_t sets = splits_ > 1 ? tiling_.task_count() * splits_ : threads_;
    return threads_ * register_bytes_ + sets * std::ssize(reductions_) * totals_bytes_;
  }

  void run(const Launch& launch) const override {
    const int64_t tasks = tiling_.task_count();
    parallel_ranges(tasks * splits_, threads_, [&](int64_t begin, int64_t end, int thread) {
      Frame frame(launch, launch.scratch + thread * register_bytes_);
      prepare(frame);
      for (int64_t job = begin; job < end; ++job) {
        run_task(frame, job % tasks, job / tasks, totals_of(launch, splits_ > 1 ? job : thread));
      }
    });
    if (splits_ > 1) merge_splits(launch);
  }

 private:
  /// Bytes of an input, counted from its current tile.
  struct Prefetch {
    size_t operand;
    int64_t begin, end;
  };
  struct Instruction {
    TileFunction function = nullptr;
    /// Wraps the result of arithmetic on integers narrower than the working type.
    TileFunction narrow = nullptr;
    TileTransfer load = nullptr;
    TileFill fill = nullptr;
    std::array<int, 3> sources{};
    double number = 0;
    int argument = -1;
    /// The operand that it loads.
    int input = -1;
    /// The operand whose memory holds its tile; otherwise it has a register.
    int home = -1;
    int64_t register_offset = 0;
    /// The same in every tile.
    bool invariant = false;
    /// A broadcast load, whose tile is often the one loaded last.
    bool repeats = false;
    std::vector<Prefetch> prefetches;
  };
  struct Store {
    int instruction;
    size_t operand;
    TileTransfer store;
  };
  struct Reduction {
    int instruction;
    size_t operand;
    TileReduction functions;
  };
  /// What one thread works with.
  struct Frame {
    // NOLINTNEXTLINE(*-member-init): clearing the arrays would take longer than a small loop
    Frame(const Launch& launch, std::byte* registers) : launch(&launch), registers(registers) {}

    std::byte* address(size_t operand) const {
      return launch->operands[operand] + offsets[operand];
    }

    const Launch* launch;
    std::byte* registers;
    std::array<void*, Loop::kMaxInstructions> tiles;
    std::array<const std::byte*, Loop::kMaxInstructions> loaded_from;
    std::array<int64_t, kMaxOperands> offsets;
    TileShape previous_shape{0, 0};
  };

  void translate(const Step& step, const Loop& loop) {
    int inputs = 0;
    for (const auto& [primitive, operands, dtype] : loop.program) {
      Instruction& next = program_.emplace_back();
      std::copy(operands.begin(), operands.end(), next.sources.begin());
      next.invariant = std::all_of(operands.begin(), operands.end(),
                                   [&](int i) { return program_[i].invariant; });
      if (ir::is<ir::Input>(primitive)) {
        next.input = inputs++;
        next.invariant = false;
        next.repeats = tiling_.strides(next.input).row == 0;
        if (const DType held = step.inputs[next.input].dtype; held != dtype) {
          next.load = load_as_float_function(held);
        } else if (tiling_.is_dense(next.input) && working_dtype(dtype) == dtype) {
          next.home = next.input;
        } else {
          next.load = load_function(dtype);
        }
      } else if (const auto* elementwise = std::get_if<ir::Elementwise>(&primitive)) {
        next.function = elementwise_function(elementwise->fn, dtype);
        if (!is_float(dtype) && size_of(dtype) < 8) next.narrow = cast_function(dtype, dtype);
      } else if (ir::is<ir::Cast>(primitive)) {
        next.function = cast_function(loop.program[operands[0]].dtype, dtype);
      } else {
        next.fill = fill_function(dtype);
        if (const auto* argument = std::get_if<ir::Argument>(&primitive))
          next.argument = argument->slot;
        if (const auto* constant = std::get_if<ir::Constant>(&primitive))
          next.number = constant->number;
      }
    }
  }

  void route_results(const Step& step, const Loop& loop) {
    // An output may be an input's memory, so it is not written until the inputs have been read.
    int last_read = 0;
    for (int i = 0; i < std::ssize(program_); ++i) {
      const ir::Ids& operands = loop.program[i].operands;
      const auto in_place = [&](int operand) { return program_[operand].home >= 0; };
      if (program_[i].input >= 0 || std::any_of(operands.begin(), operands.end(), in_place))
        last_read = i;
    }
    for (const Loop::Result& result : loop.results) {
      if (program_[result.instruction].home >= 0) last_read = static_cast<int>(program_.size());
    }
    for (size_t i = 0; i < loop.results.size(); ++i) {
      const auto [index, reducer] = loop.results[i];
      const size_t operand = step.inputs.size() + i;
      const DType dtype = step.outputs[i].dtype;
      if (reducer) {
        reductions_.push_back({index, operand, reduction_functions(*reducer, dtype)});
      } else if (loop.program[index].dtype == DType::kFloat32 && ir::is_byte(dtype)) {
        stores_.push_back({index, operand, store_from_float_function(dtype)});
      } else if (index >= last_read && !program_[index].invariant && tiling_.is_dense(operand) &&
                 working_dtype(dtype) == dtype) {
        program_[index].home = static_cast<int>(operand);
      } else {
        stores_.push_back({index, operand, store_function(dtype)});
      }
    }
  }

  void assign_registers(const Loop& loop) {
    const int count = static_cast<int>(program_.size());
    std::vector<int> last_use(count, 0);
    for (int i = 0; i < count; ++i) {
      for (const int operand : loop.program[i].operands) last_use[operand] = i;
    }
    for (const Loop::Result& result : loop.results) last_use[result.instruction] = count;

    const auto lasts = [&](int i) { return program_[i].invariant || program_[i].repeats; };
    const auto width = [&](int i) { return size_of(working_dtype(loop.program[i].dtype)); };
    std::array<Ints, 2> spare;  // of 4-byte and of 8-byte elements
    for (int i = 0; i < count; ++i) {
      for (const int operand : loop.program[i].operands) {
        if (last_use[operand] != i || lasts(operand) || program_[operand].home >= 0) continue;
        spare[width(operand) / 8].push_back(program_[operand].register_offset);
        last_use[operand] = -1;
      }
      if (program_[i].home >= 0) continue;
      if (Ints& choices = spare[width(i) / 8]; !choices.empty() && !lasts(i)) {
        program_[i].register_offset = choices.back();
        choices.pop_back();
      } else {
        program_[i].register_offset = register_bytes_;
        register_bytes_ += round_up(tiling_.full_tile().size() * width(i), kCacheLine);
      }
    }
  }

  /// Memory would idle while a tile is computed, so each instruction asks for part of the next.
  void spread_prefetches(const Step& step) {
    constexpr int64_t kLeastBytes = int64_t{512} * 1024;
    const auto works = [](const Instruction& i) { return !i.invariant && (i.function || i.load); };
    const int64_t turns = std::ranges::count_if(program_, works);
    for (size_t input = 0; input < step.inputs.size(); ++input) {
      const View& view = step.inputs[input];
      const int64_t ahead = tiling_.advance(input);
      if (ahead == 0 || !tiling_.is_dense(input) ||
          compiler::footprint(view) * size_of(view.dtype) < kLeastBytes)
        continue;
      const int64_t lines = ceil_div(tiling_.full_tile().size() * size_of(view.dtype), kCacheLine);
      const auto start = [&](int64_t turn) { return ahead + lines * turn / turns * kCacheLine; };
      for (int64_t turn = 0; Instruction & instruction : program_) {
        if (!works(instruction)) continue;
        instruction.prefetches.push_back({input, start(turn), start(turn + 1)});
        ++turn;
      }
    }
  }

  std::byte* totals_of(const Launch& launch, int64_t set) const {
    return launch.scratch + threads_ * register_bytes_ +
           set * std::ssize(reductions_) * totals_bytes_;
  }

  static void compute(const Instruction& instruction, const Frame& frame, void* result,
                      int64_t count) {
    const auto [a, b, c] = instruction.sources;
    instruction.function(result, frame.tiles[a], frame.tiles[b], frame.tiles[c], count);
    if (instruction.narrow != nullptr) instruction.narrow(result, result, nullptr, nullptr, count);
  }

  void prepare(Frame& frame) const {
    const int64_t count = tiling_.full_tile().size();
    for (size_t i = 0; i < program_.size(); ++i) {
      const Instruction& instruction = program_[i];
      frame.tiles[i] = frame.registers + instruction.register_offset;
      if (instruction.fill != nullptr) {
        const int slot = instruction.argument;
        instruction.fill(frame.tiles[i],
                         slot < 0 ? instruction.number : frame.launch->arguments.scalars[slot],
                         count);
      } else if (instruction.invariant) {
        compute(instruction, frame, frame.tiles[i], count);
      }
    }
  }

  void run_tile(Frame& frame, TileShape shape) const {
    for (size_t i = 0; i < program_.size(); ++i) {
      const Instruction& instruction = program_[i];
      if (instruction.invariant) continue;
      for (const auto& [operand, begin, end] : instruction.prefetches) {
        for (int64_t at = begin; at < end; at += kCacheLine)
          __builtin_prefetch(frame.address(operand) + at, 0, 2);
      }
      if (instruction.home >= 0) frame.tiles[i] = frame.address(instruction.home);
      if (instruction.function != nullptr) {
        compute(instruction, frame, frame.tiles[i], shape.size());
      } else if (instruction.load != nullptr) {
        const std::byte* from = frame.address(instruction.input);
        if (instruction.repeats && shape == frame.previous_shape && from == frame.loaded_from[i])
          continue;
        instruction.load(frame.tiles[i], shape.dense(), from, tiling_.strides(instruction.input),
                         shape);
        frame.loaded_from[i] = from;
      }
    }
    frame.previous_shape = shape;
  }

  void run_task(Frame& frame, int64_t task, int64_t split, std::byte* totals) const {
    for (int64_t i = 0; i < std::ssize(reductions_); ++i) {
      reductions_[i].functions.reset(totals + i * totals_bytes_, totals_bytes_ / kTotalSize);
    }
    const int64_t tiles = tiling_.tiles_per_task();
    TileShape shape{};
    for (int64_t tile = tiles * split / splits_; tile < tiles * (split + 1) / splits_; ++tile) {
      shape = tiling_.locate(task, tile, frame.offsets.data());
      run_tile(frame, shape);
      for (int64_t i = 0; i < std::ssize(reductions_); ++i) {
        reductions_[i].functions.fold(totals + i * totals_bytes_,
                                      frame.tiles[reductions_[i].instruction], shape,
                                      tiling_.reduces_rows(), tiling_.reduces_columns());
      }
      for (const auto& [instruction, operand, store] : stores_) {
        store(frame.address(operand), tiling_.strides(operand), frame.tiles[instruction],
              shape.dense(), shape);
      }
    }
    if (splits_ == 1) store_totals(frame, totals, tiling_.reduced(shape));
  }

  void store_totals(const Frame& frame, const std::byte* totals, TileShape shape) const {
    for (const Reduction& reduction : reductions_) {
      reduction.functions.store(frame.address(reduction.operand),
                                tiling_.strides(reduction.operand), totals, shape.dense(), shape);
      totals += totals_bytes_;
    }
  }

  void merge_splits(const Launch& launch) const {
    Frame frame(launch, nullptr);
    for (int64_t task = 0; task < tiling_.task_count(); ++task) {
      const TileShape shape = tiling_.reduced(tiling_.locate(task, 0, frame.offsets.data()));
      std::byte* totals = totals_of(launch, task);
      for (int64_t split = 1; split < splits_; ++split) {
        const std::byte* more = totals_of(launch, split * tiling_.task_count() + task);
        for (int64_t i = 0; i < std::ssize(reductions_); ++i) {
          reductions_[i].functions.merge(totals + i * totals_bytes_, more + i * totals_bytes_,
                                         shape, false, false);
        }
      }
      store_totals(frame, totals, shape);
    }
  }

  Tiling tiling_;
  std::vector<Instruction> program_;
  std::vector<Store> stores_;
  std::vector<Reduction> reductions_;
  int64_t register_bytes_ = 0;  // for each thread
  int64_t totals_bytes_ = 0;    // for one reduction of one task
  int64_t splits_ = 1;
  int threads_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> make_loop(const Step& step) {
  return std::get<Loop>(step.work).is_copy() ? make_copy(step) : std::make_unique<LoopKernel>(step);
}

}  // namespace mxrt::cpu
