// Writes the kernel of a Loop, over the parts in kernels/loop.cuh. In the source, x3 is what is
// loaded for operand 3 and y3 what is stored, v5 is instruction 5, and i2 the position on axis 2.

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "backend/cuda/loop_stages.h"

namespace mxrt::cuda {
namespace {

using compiler::Loop;

constexpr const char* kParts =
#include "loop.inc"
    ;

constexpr const char* kDrawParts =
#include "philox.inc"
    ""  // in this order
#include "draw.inc"
    ;

struct Formula {
  const char* name;
  const char* value;
};

const Formula& formula(ir::Fn fn) {
  static constexpr std::array kFormulas{
#define UNARY(name, domain, value, ...) Formula{#name, #value},
#define BINARY UNARY
#define TERNARY UNARY
#include "ir/elementwise.def"
  };
  return kFormulas[static_cast<size_t>(fn)];
}

const char* reducer_name(ir::Reducer reducer) {
  return std::array{"Sum", "Product", "Max", "Min"}[static_cast<size_t>(reducer)];
}

/// The value as the dtype would hold it.
std::string rounded(DType dtype, const std::string& value) {
  return join_text("convert<", working_type(dtype), ">(convert<", storage_type(dtype), ">(", value,
                   "))");
}

class Writer {
 public:
  Writer(const Loop& loop, const Nest& nest)
      : loop_(&loop),
        nest_(&nest),
        phases_(loop, nest),
        inputs_(nest.dtypes.size() - loop.results.size()) {
    result_.words.resize(nest.dtypes.size() + 1);
    for (size_t id = 0; id < loop.program.size(); ++id) {
      if (!ir::is<ir::Input>(loop.program[id].primitive)) continue;
      const size_t input = input_of(loop, id);
      if (nest.holds_rows || phases_.in_walk[id])
        (nest.moves_on_walk(input) ? streamed_ : hoisted_).push_back(input);
    }
  }

  GeneratedLoop write(bool batched) && {
    line("constexpr int kLanes = ", nest_->lanes, ";");
    line("const Share<Index, ", nest_->axes[0].walked ? "true" : "false",
         "> share(p.geometry, block);");
    line("const bool active = share.kept < Index(p.geometry.kept);");
    body_ += locate(false, "share.kept");
    write_uniforms();
    nest_->holds_rows ? write_rows() : write_single_pass();
    std::string& source = result_.source = kParts;
    if (nest_->position) source += kDrawParts;
    for (const ir::Fn fn : functions_) {
      source += join_text("template <class T>\nINLINE T f_", formula(fn).name,
                          "(T a, T b = T(), T c = T()) { return ", formula(fn).value, "; }\n");
    }
    source += join_text("using Index = ", nest_->narrow ? "int" : "Long",
                        ";\nstruct Parameters { Geometry geometry; Word word[",
                        result_.words.size(), "]; };\n");
    source +=
        batched
            ? join_text("struct Batch { Long count; struct { Blocks blocks; Parameters p; } loops[",
                        result_.most_loops(),
                        "]; };\nKERNEL mxrt_loops(const Batch batch) {\nBlock block;\n"
                        "const Parameters& p = batch.loops[find_loop(batch, block)].p;\n")
            : "KERNEL mxrt_loop(const Parameters p) {\nconst Block block{blockIdx.x, blockIdx.y, "
              "gridDim.y, blockIdx.x};\n";
    source += body_ + "}\n";
    return std::move(result_);
  }

 private:
  template <class... Parts>
  void line(const Parts&... parts) {
    body_ += join_text(parts..., "\n");
  }

  std::string word(Long value) {
    result_.words.push_back(value);
    return join_text("p.word[", result_.words.size() - 1, "]");
  }
  std::string index_word(int64_t value) { return "Index(" + word(value) + ".integer)"; }

  template <class Body>
  void for_each_result(bool reduced, const Body& body) {
    for (size_t i = 0; i < loop_->results.size(); ++i) {
      if (nest_->reduced[inputs_ + i] == reduced) body(inputs_ + i, loop_->results[i]);
    }
  }

  Ints strides_of(size_t operand) const {
    Ints strides;
    for (const Nest::Axis& axis : nest_->axes) strides.push_back(axis.strides[operand]);
    return strides;
  }

  /// Operands with the same strides share their offsets, which bear the first one's number.
  size_t layout_of(size_t operand) {
    return layouts_.try_emplace(strides_of(operand), operand).first->second;
  }

  std::string lane_stride(size_t operand) {
    const int64_t stride = nest_->axes[0].strides[operand];
    if (stride == 0 || stride == 1) return to_text(stride);
    std::string& text = lane_strides_[layout_of(operand)];
    if (text.empty()) text = index_word(stride);
    return text;
  }

  /// Turns a position among the kept or the walked axes into offsets.
  std::string locate(bool walked, const char* position) {
    const char* side = walked ? "walked" : "kept";
    Ints axes = axis_range(0, std::ssize(nest_->axes));
    erase_if(axes, [&](int64_t axis) { return nest_->axes[axis].walked != walked; });
    std::string text = axes.empty() ? "" : join_text("Index rest = ", position, ";\n");
    for (const int64_t axis : axes) {
      std::string coordinate = "rest";
      if (axis != axes.back()) {
        const Divisor by = divisor(nest_->axes[axis].size);
        const std::string size = word(by.size);
        coordinate = join_text("peel(rest, divisor(", size, ", ",
                               word(Long{by.shift} << 32 | by.magic), "))");
      }
      text +=
          join_text("const Index i", axis, " = ", coordinate, axis == 0 ? " * kLanes;\n" : ";\n");
    }
    if (nest_->axes[0].walked == walked) {
      text += nest_->axes.size() > 1 || nest_->lanes == 1
                  ? "constexpr int count = kLanes;\n"
                  : "const int count = int(smaller(p.geometry.length - i0, kLanes));\n";
    }
    for (size_t i = 0; i < nest_->axes[0].strides.size(); ++i) {
      if (layout_of(i) != i) continue;
      text += join_text("const Index ", side, i, " = 0");
      for (const int64_t axis : axes) {
        const int64_t stride = nest_->axes[axis].strides[i];
        if (stride != 0)
          text += join_text(" + i", axis, " * ", axis == 0 ? lane_stride(i) : index_word(stride));
      }
      text += ";\n";
    }
    return text;
  }

  std::string offset(size_t operand, bool walking) {
    const size_t layout = layout_of(operand);
    return join_text("(kept", layout, walking ? join_text(" + walked", layout) : "", ")");
  }

  std::string address(size_t operand, bool walking) {
    return join_text("static_cast<", storage_type(nest_->dtypes[operand]), "*>(p.word[", operand,
                     "].address) + ", offset(operand, walking));
  }

  /// Has r5 hold a pack of the choices of instruction 5.
  void write_draws(const std::function<bool(int)>& is_due) {
    for (int id = 0; id < std::ssize(loop_->program); ++id) {
      const auto* random = std::get_if<ir::Random>(&loop_->program[id].primitive);
      if (random == nullptr || !is_due(id)) continue;
      if (!result_.key_words) {
        result_.key_words = result_.words.size();
        result_.words.resize(result_.words.size() + 2);
      }
      const size_t position = nest_->position.value();
      const Ints strides = strides_of(position);
      const bool is_aligned =
          nest_->lanes % 4 == 0 && strides[0] == 1 &&
          std::all_of(strides.begin() + 1, strides.end(), [](int64_t s) { return s % 4 == 0; });
      const std::string stream = word(random->stream);
      const std::string stride = is_aligned ? "" : lane_stride(position) + ", ";
      line("const auto r", id, is_aligned ? " = choose" : " = choose_apart", "<kLanes>({0, p.word[",
           *result_.key_words, "].integer, p.word[", *result_.key_words + 1, "].integer, ", stream,
           ".integer, static_cast<const Long*>(p.word[", nest_->dtypes.size(), "].address)}, ",
           offset(position, nest_->walks()), ", ", stride,
           word(std::bit_cast<uint32_t>(static_cast<float>(random->threshold))), ".single);");
    }
  }

  std::string load(size_t operand, bool walking) {
    const std::string from = address(operand, walking);
    const int64_t stride = nest_->axes[0].strides[operand];
    if (stride == 0) return "load<1>(" + from + ", 1)";
    if (stride == 1) return "load<kLanes>(" + from + ", count)";
    return join_text("load_apart<kLanes>(", from, ", ", lane_stride(operand), ", count)");
  }

  void write_uniforms() {
    for (size_t id = 0; id < loop_->program.size(); ++id) {
      const auto& [primitive, operands, dtype] = loop_->program[id];
      std::string number;
      if (const auto* argument = std::get_if<ir::Argument>(&primitive)) {
        result_.argument_words.push_back(result_.words.size());
        number =
            join_text("argument(p.word[", nest_->dtypes.size(), "], ", word(argument->slot), ")");
      } else if (const auto* constant = std::get_if<ir::Constant>(&primitive)) {
        // Most GPUs are very slow at anything in float64, even at leaving it.
        number =
            working_dtype(dtype) == DType::kFloat32
                ? word(std::bit_cast<uint32_t>(static_cast<float>(constant->number))) + ".single"
                : word(std::bit_cast<Long>(constant->number)) + ".real";
      } else {
        continue;
      }
      if (!is_float(dtype) && dtype != DType::kBool)
        number = join_text("saturated<", storage_type(dtype), ">(", number, ")");
      line("const auto v", id, " = ", rounded(dtype, number), ";");
    }
  }

  /// Several steps' loads go first. The compiler cannot move them past a store, which may alias.
  void write_walk() {
    constexpr size_t kLongProgram = 48;
    const size_t loads = std::max<size_t>(streamed_.size(), 1);
    const size_t length = std::ranges::count(phases_.in_walk, true);
    const size_t steps = length > kLongProgram || loads > 4 ? 1 : (loads == 1 ? 4 : 2);
    const std::string each_step =
        join_text("#pragma unroll\nfor (int s = 0; s < ", steps,
                  "; ++s) {\nconst Index at = first + s * share.step;\nif (at < walked) {\n",
                  locate(true, "at"));
    line("const Index walked = Index(p.geometry.walked);");
    line("for (Index first = share.first; first < walked; first += ", steps, " * share.step) {");
    write_loads(each_step, to_text(steps));
    body_ += each_step;
    write_pack();
    line("}\n}\n}");
  }

  void write_loads(const std::string& each_step, const std::string& steps) {
    for (const size_t i : streamed_) {
      line("Pack<", nest_->axes[0].strides[i] == 0 ? "1" : "kLanes", ", ",
           storage_type(nest_->dtypes[i]), "> x", i, "[", steps, "];");
    }
    body_ += each_step;
    for (const size_t i : streamed_) line("x", i, "[s] = ", load(i, true), ";");
    line("}\n}");
  }

  /// Has `compute` write the work for one lane, and stores the results that are due.
  void write_pack(const std::function<void()>& compute, const std::function<std::string(int)>& name,
                  const std::function<bool(int)>& is_due) {
    const auto for_each_due = [&](const std::function<void(size_t, int)>& body) {
      for_each_result(false, [&](size_t i, const Loop::Result& result) {
        if (is_due(result.instruction)) body(i, result.instruction);
      });
    };
    for_each_due([&](size_t i, int) {
      line("Pack<kLanes, ", storage_type(nest_->dtypes[i]), "> y", i, ";");
    });
    write_draws(is_due);
    line("#pragma unroll\nfor (int lane = 0; lane < kLanes; ++lane) {");
    compute();
    for_each_due([&](size_t i, int id) {
      line("y", i, ".lane[lane] = convert<", storage_type(nest_->dtypes[i]), ">(", name(id), ");");
    });
    line("}");
    for_each_due([&](size_t i, int) {
      const std::string to = address(i, nest_->walks());
      if (nest_->axes[0].strides[i] == 1) {
        line("store(", to, ", y", i, ", count);");
      } else {
        line("store_apart(", to, ", y", i, ", ", lane_stride(i), ", count);");
      }
    });
  }

  static std::string plain_name(int id) { return join_text("v", id); }

  void for_each_reduction(const std::function<void(int, const Loop::Instruction&)>& body) const {
    for (int id = 0; id < std::ssize(loop_->program); ++id) {
      if (ir::is<ir::Reduce>(loop_->program[id].primitive) && phases_.in_tail[id])
        body(id, loop_->program[id]);
    }
  }

  void write_pack() {
    const auto compute = [&] {
      for (size_t id = 0; id < loop_->program.size(); ++id) {
        const std::string value = phases_.in_walk[id] ? expression(id, plain_name) : "";
        if (!value.empty()) line("const auto v", id, " = ", value, ";");
      }
      for_each_reduction([&](int id, const Loop::Instruction& reduce) {
        line("if (lane < count) total", id, ".add(lane, v", reduce.operands[0], ");");
      });
    };
    write_pack(compute, plain_name, [&](int id) -> bool { return phases_.in_walk[id]; });
  }

  void write_single_pass() {
    line("constexpr int kResults = ", nest_->axes[0].walked ? "1;" : "kLanes;");
    for_each_reduction([&](int id, const Loop::Instruction& reduce) {
      line("Total<", reducer_name(std::get<ir::Reduce>(reduce.primitive).reducer), ", kResults, ",
           working_type(reduce.dtype), "> total", id, ";");
    });
    line("if (active) {");
    for (const size_t i : hoisted_) line("const auto x", i, " = ", load(i, false), ";");
    if (nest_->walks()) {
      write_walk();
    } else {
      write_pack();
    }
    line("}");
    if (!nest_->reduces) return;
    write_joins();
    write_tail();
  }

  /// Of the blocks that share a walk, only the last to end goes on, with the results of all.
  void write_joins() {
    for_each_reduction([&](int id, const Loop::Instruction&) {
      line("total", id, ".join_threads(share.near, share.far);");
    });
    result_.split_words = result_.words.size();
    const std::string scratch = word(0);
    line("if (block.splits > 1) {");
    for_each_reduction([&](int id, const Loop::Instruction&) {
      line("auto* partials", id, " = total", id, ".partials(", scratch, ", ", result_.reductions++,
           ", p.geometry, share.kept);");
      line("if (active && share.leads) partials", id, "[block.y * p.geometry.kept] = total", id,
           ".pack;");
    });
    line("if (!arrives_last(", word(0), ", block)) return;");
    for_each_reduction([&](int id, const Loop::Instruction&) {
      line("total", id, ".join_blocks(partials", id, ", p.geometry.kept, block.splits, share);");
    });
    line("}");
  }

  /// All loads come first, so an output may be the memory of an input.
  void write_tail() {
    const auto& program = loop_->program;
    line("if (active && share.leads) {");
    for (size_t id = 0; id < program.size(); ++id) {
      if (!phases_.in_tail[id] || !ir::is<ir::Input>(program[id].primitive)) continue;
      line("const auto x", input_of(*loop_, id), " = ", load(input_of(*loop_, id), false), ";");
    }
    for_each_result(true, [&](size_t i, const Loop::Result& /*result*/) {
      line("Pack<kResults, ", storage_type(nest_->dtypes[i]), "> y", i, ";");
    });
    line("#pragma unroll\nfor (int lane = 0; lane < kResults; ++lane) {");
    for (size_t id = 0; id < program.size(); ++id) {
      if (!phases_.in_tail[id]) continue;
      const std::string value = ir::is<ir::Reduce>(program[id].primitive)
                                    ? join_text("total", id, ".pack.lane[lane]")
                                    : expression(id, plain_name);
      if (!value.empty()) line("const auto v", id, " = ", value, ";");
    }
    for_each_result(true, [&](size_t i, const Loop::Result& result) {
      line("y", i, ".lane[lane] = convert<", storage_type(nest_->dtypes[i]), ">(v",
           result.instruction, ");");
    });
    line("}");
    for_each_result(true, [&](size_t i, const Loop::Result& /*result*/) {
      line("store_apart(", address(i, false), ", y", i, ", ", lane_stride(i), ", ",
           nest_->axes[0].walked ? "1" : "count", ");");
    });
    line("}");
  }

  /// What an instruction computes from the values of these names. Empty for a number or a Reduce.
  std::string expression(size_t id, const std::function<std::string(int)>& name) {
    const auto& [primitive, operands, dtype] = loop_->program[id];
    if (ir::is<ir::Input>(primitive)) {
      const size_t input = input_of(*loop_, id);
      return join_text("convert<", working_type(dtype), ">(x", input,
                       nest_->moves_on_walk(input) ? "[s]" : "",
                       nest_->axes[0].strides[input] == 0 ? ".lane[0])" : ".lane[lane])");
    }
    if (ir::is<ir::Random>(primitive)) return join_text("r", id, ".lane[lane]");
    if (ir::is<ir::Cast>(primitive)) return rounded(dtype, name(operands[0]));
    const auto* elementwise = std::get_if<ir::Elementwise>(&primitive);
    if (elementwise == nullptr) return "";
    functions_.insert(elementwise->fn);
    std::string value = join_text("f_", formula(elementwise->fn).name, "(", name(operands[0]));
    for (size_t i = 1; i < operands.size(); ++i) value += ", " + name(operands[i]);
    return is_float(dtype) ? value + ')' : rounded(dtype, value + ')');
  }

  /// All loads come first, so an output may be the memory of an input.
  void write_rows() {
    const auto& program = loop_->program;
    const std::vector<Placed> placed = place_in_stages(*loop_, *nest_);
    line("constexpr int kSteps = ", kRowElementsEach, " / kLanes;");
    const std::string each_step =
        "#pragma unroll\nfor (int s = 0; s < kSteps; ++s) {\nconst Index at = share.first + s * "
        "share.step;\n"
        "if (active && at < Index(p.geometry.walked)) {\n" +
        locate(true, "at");
    for (const size_t i : hoisted_)
      line("const auto x", i, " = active ? ", load(i, false), " : Pack<1, ",
           storage_type(nest_->dtypes[i]), ">{};");
    write_loads(each_step, "kSteps");
    for (size_t id = 0; id < program.size(); ++id) {
      if (placed[id].varies) line(working_type(program[id].dtype), " v", id, "[kSteps][kLanes];");
      if (const auto* reduce = std::get_if<ir::Reduce>(&program[id].primitive))
        line("Total<", reducer_name(reduce->reducer), ", 1, ", working_type(program[id].dtype),
             "> total", id, ";");
    }
    for (int stage = 0; stage <= std::ranges::max(placed, {}, &Placed::stage).stage; ++stage)
      write_stage(placed, stage, each_step);
    for_each_result(true, [&](size_t i, const Loop::Result& result) {
      line("if (active && share.leads) *(", address(i, false), ") = convert<",
           storage_type(nest_->dtypes[i]), ">(v", result.instruction, ");");
    });
  }

  void write_stage(const std::vector<Placed>& placed, int stage, const std::string& each_step) {
    const auto& program = loop_->program;
    const auto name = [&](int id) {
      return join_text("v", id, placed[id].varies ? "[s][lane]" : "");
    };
    std::string elements;
    for (int id = 0; id < std::ssize(program); ++id) {
      const bool reduces = ir::is<ir::Reduce>(program[id].primitive);
      if (reduces && placed[id].stage == stage + 1)
        elements += join_text("if (lane < count) total", id, ".add(0, ",
                              name(program[id].operands[0]), ");\n");
      if (placed[id].stage != stage) continue;
      if (reduces) line("total", id, ".join_threads(share.near, share.far);");
      const std::string value =
          reduces ? join_text("total", id, ".pack.lane[0]") : expression(id, name);
      if (placed[id].varies) {
        elements += join_text(name(id), " = ", value, ";\n");
      } else if (!value.empty()) {
        line("const auto v", id, " = ", value, ";");
      }
    }
    body_ += each_step;
    write_pack([&] { body_ += elements; }, name, [&](int id) { return placed[id].stage == stage; });
    line("}\n}");
  }

  const Loop* loop_;
  const Nest* nest_;
  Phases phases_;
  size_t inputs_;
  std::vector<size_t> streamed_;
  std::vector<size_t> hoisted_;
  std::map<Ints, size_t> layouts_;
  std::map<size_t, std::string> lane_strides_;
  std::set<ir::Fn> functions_;
  std::string body_;
  GeneratedLoop result_;
};

}  // namespace

GeneratedLoop generate_loop(const Loop& loop, const Nest& nest, bool batched) {
  return Writer(with_reduce_instructions(loop), nest).write(batched);
}

}  // namespace mxrt::cuda
