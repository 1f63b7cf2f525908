#pragma once

// From a function and the types of its inputs to plans. It takes no arrays.

#include <map>
#include <mutex>

#include "compiler/gradient/joint_graph.h"
#include "compiler/plan.h"

namespace mxrt::compiler {

enum class Optimization : uint8_t {
  kFull,
  /// A kernel for each node.
  kUnfused,
  /// Unfused, and with heavy primitives decomposed: the oracle for the other two.
  kDecomposed,
};

struct Options {
  Backend* backend;
  Optimization optimization = Optimization::kFull;
  /// Is told of the end of each pass, and how many microseconds that took.
  void (*report_pass)(std::string_view name, double length) = nullptr;
  /// For a call whose first plan was provisional.
  bool recurs = false;
};

/// What a graph is called in messages, and its layers. Only one with a name is printed.
struct Names {
  std::string graph;
  std::shared_ptr<const ir::Layers> layers;
};

Plan compile(ir::Graph graph, Interface interface, const Options& options, const Names& names = {});

/// Some of a call's inputs and outputs, in order, which are not row-major.
struct ChannelsLast {
  ir::Ids inputs, outputs;
};

/// A plan, with what it takes to call it on arrays.
struct Program {
  Names names;
  std::optional<Plan> plan{};
  /// The types of the outputs that the plan writes to arrays, and the input each replaces or -1.
  std::vector<TensorType> outputs{};
  ir::Ids replaces{};
  /// The inputs that it writes besides. They are the plan's last outputs.
  ir::Ids updates{};
  /// The inputs of which only the type matters.
  ir::Ids unread{};
  ChannelsLast channels_last{};
  bool is_gradient = false;
  /// Whether it is an optimizer's step.
  bool is_step = false;
};

/// Made at first use.
template <class T>
class Lazy {
 public:
  void set(std::function<T()> make) { make_ = std::move(make); }
  const std::shared_ptr<const T>& operator()() const {
    std::call_once(made_, [&] {
      value_ = std::make_shared<T>(make_());
      make_ = nullptr;
    });
    return value_;
  }

 private:
  mutable std::function<T()> make_;
  mutable std::once_flag made_;
  mutable std::shared_ptr<const T> value_;
};

/// How to differentiate a call. Both ways take their saved arrays, then the gradient of each
/// output, and give the gradient of each wanted input.
struct Derivative {
  int input_count = 0;
  ir::Ids wanted;
  /// For each output, whether its gradient matters.
  std::vector<bool> reads_head_gradient;
  /// For each wanted input, the output whose gradient is also its own, or -1. `program` skips
  /// those.
  ir::Ids passed_through;

  std::vector<Saved> saved;
  Lazy<Program> program;
  /// `program`, or one for which those inputs are channels-last and those outputs may be. Only a
  /// request that frees layouts gives others.
  std::shared_ptr<const Program> program_for(const ChannelsLast& layouts) const;
  std::function<Program(const ChannelsLast&)> make_variant;
  mutable std::map<std::pair<ir::Ids, ir::Ids>, Lazy<Program>> variants;
  mutable std::mutex variants_mutex;

  /// The way that can be recorded in turn. It needs only inputs and outputs, which are on the tape
  /// themselves, and computes again what lies between them.
  std::vector<Saved> saved_for_recording;
  Lazy<ir::Graph> recordable;
};

/// Everything about a call, beyond the function and its input types, that its plans depend on.
struct Request {
  Options options;
  ir::Mode mode;
  /// The inputs whose gradient is wanted.
  std::span<const int> wanted{};
  /// For each output that the caller supplies, the input with the same memory, or -1.
  std::span<const int> replaces{};
  /// The caller has the outputs already, so there is no forward plan.
  bool skip_forward = false;
  /// The inputs that are channels-last. The program says which of them it takes so.
  std::span<const int> channels_last{};
  /// An image may be returned channels-last, if it comes about that way.
  bool frees_layouts = false;
};

struct Compiled {
  Program forward;
  /// How many of the forward outputs are the function's own.
  size_t output_count = 0;
  int random_streams = 0;
  /// Null unless some gradient is wanted.
  std::unique_ptr<Derivative> derivative{};
  /// A rough figure for what its graphs and kernels take.
  int64_t bytes = 0;
};

/// `parameters` has `Interface::Input::parameter` for the first few inputs.
Compiled compile(const ir::Function& function, const std::vector<TensorType>& inputs,
                 std::span<const uint64_t> parameters, const Request& request);

}  // namespace mxrt::compiler
