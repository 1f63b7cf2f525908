#pragma once

#include "compiler/schedule/view.h"
#include "ir/function.h"
#include "ir/graph.h"

namespace mxrt::compiler {

/// Fused elementwise work and reductions over one index space.
struct Loop {
  /// Input, Constant, Argument, Elementwise or Cast. The nth Input reads the step's nth input.
  /// A back end that compiles loops also gets Random, which draws for the domain's positions.
  /// A loop over rows also has Reduce, which gives the result for the row at hand.
  struct Instruction {
    ir::Primitive primitive;
    ir::Ids operands;
    DType dtype;
    bool operator==(const Instruction&) const = default;
  };
  /// What goes to an output. Reduced outputs all have one shape, with 1 on the axes they reduce.
  struct Result {
    int instruction;
    std::optional<ir::Reducer> reducer;
    bool operator==(const Result&) const = default;
  };

  static constexpr int kMaxInstructions = 256;

  Shape domain;
  Order order;  // the best order in which to walk the domain
  std::vector<Instruction> program;
  std::vector<Result> results;
  /// For a loop over rows, the domain with 1 on the axes of a row.
  /// Its results have no reducer, and each has the domain's shape or this one.
  std::optional<Shape> rows{};
  /// It returns to a row's elements after reducing them. The fastest axis then lies along the row.
  bool holds_rows = false;

  bool operator==(const Loop&) const = default;
  bool draws() const;
  bool is_copy() const {
    return program.size() == 1 && ir::is<ir::Input>(program[0].primitive) && !results[0].reducer;
  }
};

/// Loops of which none depends on another, and whose programs differ only in their numbers.
using Loops = std::vector<Loop>;

/// One kernel launch. A Loop takes any strides. The others' are as the back end's `layouts` says.
struct Step {
  /// Loops take the inputs and the outputs in turn.
  std::variant<Loop, ir::Primitive, Loops> work;
  std::vector<View> inputs;
  std::vector<View> outputs;
  /// The input that the kernel starts by copying to its output, which may therefore be the same
  /// memory.
  int updated_input = -1;
  /// Input 1 seldom changes, and will be given in the kernel's own Packing.
  bool packed_weight = false;
  /// Its shapes have come back, so the back end may spend time on finding the best kernel.
  bool recurs = false;
  /// The outputs that nothing reads, which the kernel may leave unwritten.
  ir::Ids unread_outputs{};
  /// Those of the nodes that it computes, in order.
  ir::Ids layers{};

  /// Not for a Loop. That of a Fused node is its product.
  const ir::Primitive& primitive() const { return ir::core_of(std::get<ir::Primitive>(work)); }
  /// A step for each of its Loops.
  std::vector<Step> parts() const;
  /// The inputs, then the outputs.
  std::vector<const View*> operands() const;
  /// Whether the output may be written over the buffer, if nothing reads that afterwards.
  bool may_overwrite(size_t output, int buffer) const;
};

/// A word or two for the profiler, such as "matmul".
std::string_view kind_of(const ir::Primitive& primitive);
std::string_view kind_of(const Step& step);

/// Keeps them in order, and each once. It leaves out -1.
void add_layer(ir::Ids& layers, int layer);
/// The names of a step's layers, with commas between them.
std::string list_layers(const ir::Layers& names, const ir::Ids& layers);

/// An axis of a loop's domain, or several that every operand steps through as one.
struct LoopAxis {
  int64_t size;
  Ints strides;  // for each input, then each output, and in a loop that draws for the position
  bool reduced;
};

/// The axes of a Loop step, from the fastest up. None has size 1.
std::vector<LoopAxis> merged_axes(const Step& step);

/// The step that copies between two views of one shape and dtype.
Step copy_step(const View& from, const View& to);

struct Buffer {
  enum class Kind : uint8_t { kInput, kOutput, kTemporary };

  Kind kind = Kind::kTemporary;
  /// Which input or output, or for a temporary its byte offset in the workspace.
  int64_t place = 0;
  int64_t bytes = 0;

  bool same_memory(const Buffer& other) const { return kind == other.kind && place == other.place; }
};

struct Schedule {
  std::vector<Buffer> buffers;  // the first ones are the graph's inputs
  std::vector<Step> steps;
  std::vector<Ints> output_strides;
  // These two are set once memory has been planned.
  int64_t workspace_bytes = 0;
  Ints scratch_offsets;

  /// Such a step is left out.
  bool copies_onto_itself(const Step& step) const;
};

/// How a graph meets its caller's memory. Inputs and outputs are row-major unless it says
/// otherwise.
struct Interface {
  struct Input {
    Ints strides;  // empty for row-major
    /// Unless it is 0, the input is seldom written, so that work which depends only on such inputs
    /// is worth keeping. Plans share that work where their inputs have the same numbers.
    uint64_t parameter = 0;
    bool packed = false;
  };
  struct Output {
    /// Any dense layout will do; the plan says which it chose.
    bool any_layout = false;
    bool may_be_channels_last = false;
    /// The input whose memory it shares, or -1.
    int replaces = -1;
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

/// A number for `Input::parameter` that has not been given before.
uint64_t new_parameter_number();

}  // namespace mxrt::compiler
