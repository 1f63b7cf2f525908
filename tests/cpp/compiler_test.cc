// What the passes achieve. That they keep results the same is tested from Python.

#include <gtest/gtest.h>

#include <array>

#include "backend/cpu/backend.h"
#include "compiler/compile.h"
#include "compiler/passes.h"
#include "ir/gradient.h"
#include "ir/print.h"
#include "ir/recurrence.h"

namespace mxrt::compiler {
namespace {

using ir::Graph;
using ir::Value;

const ir::Window kSame3x3{{3, 3}, {1, 1}, {1, 1}, {1, 1}};

Plan compile(const Graph& graph, const Interface& interface = {},
             Optimization level = Optimization::kFull) {
  return compiler::compile(
      ir::extract(graph, ir::id_range(0, graph.input_count()), graph.outputs()), interface,
      {&cpu::backend(), level});
}

std::byte* bytes_of(std::vector<float>& numbers) {
  return reinterpret_cast<std::byte*>(numbers.data());
}

TEST(Compiler, ElementwiseWorkAndItsReductionsShareOneKernel) {
  Graph graph;
  const Value x = graph.add_input({{64, 100}});
  const Value y = ir::tanh(x * 2 + 1);
  graph.add_output(ir::sum(y, {0}));
  graph.add_output(ir::sum(y * x, {0}));
  EXPECT_EQ(compile(graph).kernel_count(), 1);
  EXPECT_EQ(compile(graph, {}, Optimization::kUnfused).kernel_count(), 6);
}

TEST(Compiler, AWidenedValueIsNotWrittenForTheNextLoop) {
  Graph graph;
  const Value x = graph.add_input({{1000, 64}, DType::kFloat16});
  const Value mean = graph.add_input({{64}});
  const Value centered = ir::widen(x) - mean;
  graph.add_output(ir::cast(centered * ir::sum(ir::square(centered), {0}), x.dtype()));
  EXPECT_EQ(compile(graph).kernel_count(), 2);
  EXPECT_LT(compile(graph).workspace_bytes(), x.type().bytes() / 2);
}

TEST(Compiler, SumsAreWrittenWhereTheyAreJoined) {
  Graph graph;
  const Value a = graph.add_input({{9}});
  const Value b = graph.add_input({{5}});
  graph.add_output(ir::concat({ir::sum(a, {0}), ir::sum(b, {0})}, 0));
  EXPECT_EQ(compile(graph).kernel_count(), 2);
}

TEST(Compiler, RepeatedAndUnusedWorkIsDropped) {
  Graph graph;
  const Value x = graph.add_input({{8, 8}});
  ir::exp(x);
  graph.add_output(ir::matmul(x, x) + ir::matmul(x, x));
  EXPECT_EQ(compile(graph).kernel_count(), 2);
}

TEST(Compiler, TransposedOperandsOfAProductAreNotCopied) {
  Graph graph;
  const Value a = graph.add_input({{5, 7}});
  const Value b = graph.add_input({{3, 5}});
  graph.add_output(ir::matmul(ir::transpose(a, {1, 0}), ir::transpose(b, {1, 0})));
  EXPECT_EQ(compile(graph).kernel_count(), 1);
}

TEST(Compiler, AResidualBlockIsItsConvolutionsBetweenTwoLayoutChanges) {
  Graph graph;
  const Value x = graph.add_input({{2, 16, 8, 8}});
  const Value weight = graph.add_input({{16, 16, 3, 3}});
  const Value scale = graph.add_input({{16}});
  const auto layer = [&](Value image) {
    const Value per_channel = ir::along_axis(scale, 1, 4);
    return (ir::convolution(image, weight, kSame3x3, 1) - per_channel) * ir::sqrt(per_channel) +
           per_channel;
  };
  graph.add_output(ir::relu(layer(ir::relu(layer(x))) + x));
  const Interface::Input stable{.strides = {}, .parameter = 1};
  EXPECT_EQ(compile(graph, {.inputs = {{}, stable, stable}, .outputs = {}}).kernel_count(), 4);
}

TEST(Compiler, AnActivationSeesOnlyWhatMaxPoolingKeeps) {
  Graph graph;
  const Value x = graph.add_input({{2, 16, 8, 8}});
  const ir::Window window{{2, 2}, {2, 2}, {1, 1}, {0, 0}};
  graph.add_output(ir::pool(ir::Reducer::kMax, ir::tanh(x), window, {4, 4}));
  pool_first(graph);
  const ir::Node& last = graph[graph.outputs()[0]];
  EXPECT_EQ(last.primitive, ir::Primitive(ir::Elementwise{ir::Fn::tanh}));
  EXPECT_EQ(graph[last.operands[0]].operands, ir::Ids{x.id()});
}

TEST(Compiler, ARecurrentLayerSkipsTheGradientOfItsInputIfUnread) {
  for (const bool wanted : {false, true}) {
    Graph graph;
    const Value x = graph.add_input({{3, 2, 4}});
    const Value weight = graph.add_input({{4, 4}});
    const Value bias = graph.add_input({{4}});
    const Value state = graph.add_input({{2, 4}});
    const Value y = ir::recur({ir::Cell::kTanh, x, weight, weight, bias, {state}}, true)[0];
    graph.add_output(ir::gradients({y}, {y}, {wanted ? x : weight})[0]);
    graph = simplify(graph);
    const Interface interface{std::vector<Interface::Input>(4), {{}}};
    std::vector<bool> found;
    for (const Step& step :
         make_schedule(graph, fuse_loops(graph, true, false), interface, cpu::backend()).steps) {
      if (kind_of(step) == "recurrent layer" && ir::is<ir::RecurrenceGradient>(step.primitive()))
        found.push_back(std::ranges::count(step.unread_outputs, 0) == 0);
    }
    EXPECT_EQ(found, std::vector<bool>{wanted});
  }
}

TEST(Compiler, ALongChainNeedsRoomForOnlyTwoLinks) {
  Graph graph;
  const Value weight = graph.add_input({{64, 64}});
  Value x = weight;
  for (int i = 0; i < 50; ++i) x = ir::relu(ir::matmul(x, weight));
  graph.add_output(x);
  EXPECT_EQ(compile(graph).workspace_bytes(), 2 * weight.type().bytes());
}

TEST(Compiler, TwoInputsCanBeReplacedByEachOther) {
  Graph graph;
  const Value a = graph.add_input({{3}});
  const Value b = graph.add_input({{3}});
  graph.add_output(b + 10);
  graph.add_output(ir::slice(a, {2}, {-1}, {3}));
  std::vector<float> first{1, 2, 3};
  std::vector<float> second{4, 5, 6};
  compile(graph, {.inputs = {}, .outputs = {{.replaces = 0}, {.replaces = 1}}})
      .run(std::array<Tensor, 2>{{{bytes_of(first), 0}, {bytes_of(second), 0}}}, {}, {});
  EXPECT_EQ(first, (std::vector<float>{14, 15, 16}));
  EXPECT_EQ(second, (std::vector<float>{3, 2, 1}));
}

TEST(Compiler, WorkOnStableInputsIsRedoneOnlyForANewVersion) {
  Graph graph;
  const Value x = graph.add_input({{2}});
  const Value parameter = graph.add_input({{2}});
  graph.add_output(x + ir::square(parameter));
  const Plan plan =
      compile(graph, {.inputs = {{}, {.strides = {}, .parameter = 1}}, .outputs = {}});
  std::vector<float> data{1, 1};
  std::vector<float> weights{2, 3};
  const auto run = [&](uint64_t version) {
    std::vector<float> result(2);
    plan.run(std::array<Tensor, 2>{{{bytes_of(data), 0}, {bytes_of(weights), version}}},
             std::array{bytes_of(result)}, {});
    return result;
  };
  EXPECT_EQ(run(1), (std::vector<float>{5, 10}));
  weights[0] = 4;
  EXPECT_EQ(run(1), (std::vector<float>{5, 10}));
  EXPECT_EQ(run(2), (std::vector<float>{17, 10}));
}

/// The Fused nodes that the CPU makes of a graph whose second input is stable.
std::vector<std::string> claimed(Graph& graph) {
  Interface interface{std::vector<Interface::Input>(graph.input_count()), {}};
  interface.inputs[1].parameter = 1;
  claim_subgraphs(graph, interface, cpu::backend());
  std::vector<std::string> found;
  for (int id = 0; id < graph.size(); ++id) {
    if (ir::is<ir::Fused>(graph[id].primitive)) found.push_back(ir::describe(graph[id].primitive));
  }
  return found;
}

TEST(Claims, ABackEndTakesAsMuchAsItsKernelCanDo) {
  Graph graph;
  const Value x = graph.add_input({{2, 8, 4}});
  const Value weight = graph.add_input({{4, 4}});
  const Value bias = graph.add_input({{4}});
  const Value product = ir::matmul(ir::reshape(x, {16, 4}), weight);
  graph.add_output(ir::tanh(x + (ir::reshape(product, x.shape()) + bias)) * x);
  EXPECT_EQ(claimed(graph), std::vector<std::string>{"matmul, add, add, tanh"});
}

TEST(Claims, AValueWithASecondReaderEndsTheOffer) {
  Graph graph;
  const Value x = graph.add_input({{1, 8, 4, 4}});
  const Value weight = graph.add_input({{8, 8, 3, 3}});
  const Value sum = ir::convolution(x, weight, kSame3x3, 1) + x;
  graph.add_output(ir::relu(sum));
  graph.add_output(sum);
  EXPECT_EQ(claimed(graph),
            std::vector<std::string>{"convolution kernel=(3, 3) padding=(1, 1), add"});
}

TEST(Compiler, EqualStepsShareAKernelWithinAPlanAndBetweenPlans) {
  const View square{0, 0, {5, 5}, {5, 1}};
  View turned = square;
  turned.strides = {1, 5};
  View elsewhere = square;
  elsewhere.buffer = 3;
  Schedule schedule;
  for (const View& a : {square, turned, elsewhere})
    schedule.steps.push_back({ir::MatMul{}, {a, square}, {square}});
  const Kernels kernels = make_kernels(schedule, cpu::backend());
  EXPECT_NE(kernels[0], kernels[1]);
  EXPECT_EQ(kernels[0], kernels[2]);
  EXPECT_EQ(make_kernels(schedule, cpu::backend()), kernels);
}

TEST(Compiler, AFunctionAndItsGradientAreCompiledWithoutArrays) {
  struct Cube final : ir::Function {
    ir::Values build(ir::Call& call) const override { return {ir::square(call[0]) * call[0]}; }
    std::string name() const override { return "cube"; }
  };
  const Compiled cube =
      compiler::compile(Cube(), {{{2}}}, {}, {{&cpu::backend()}, {}, std::array{0}});
  std::vector<float> x{2, -3};
  std::vector<float> ones{1, 1};
  std::vector<std::vector<float>> outputs(cube.forward.outputs.size(), {0, 0});
  std::vector<std::byte*> addresses;
  for (std::vector<float>& output : outputs) addresses.push_back(bytes_of(output));
  cube.forward.plan.value().run(std::array{Tensor{bytes_of(x), 0}}, addresses, {});
  EXPECT_EQ(outputs[0], (std::vector<float>{8, -27}));

  std::vector<Tensor> kept;
  for (const auto& [is_output, index] : cube.derivative->saved)
    kept.push_back({is_output ? addresses[index] : bytes_of(x), 0});
  kept.push_back({bytes_of(ones), 0});
  std::vector<float> gradient(2);
  cube.derivative->program()->plan.value().run(kept, std::array{bytes_of(gradient)}, {});
  EXPECT_EQ(gradient, (std::vector<float>{12, 27}));
}

TEST(View, ReshapingKeepsTheMemoryWhereStridesAllow) {
  const View channels_last_image{0, 0, {2, 3, 4, 5}, {60, 1, 15, 3}};
  EXPECT_EQ(reshaped(channels_last_image, {2, 3, 20}).value().strides, (Ints{60, 1, 3}));
  EXPECT_EQ(reshaped(channels_last_image, {2, 3, 2, 10}).value().strides, (Ints{60, 1, 30, 3}));
  EXPECT_FALSE(reshaped(channels_last_image, {2, 60}));
}

TEST(Hoisting, TheRecipesOfAChainGrowWithItsLength) {
  constexpr int kSteps = 500;
  ir::Graph graph;
  const ir::Value x = graph.add_input({{4}, DType::kFloat32});
  ir::Value state = graph.add_input({{4}, DType::kFloat32});
  for (int step = 0; step < kSteps; ++step) {
    state = ir::tanh(state);
    graph.add_output(x * ir::exp(state));
  }
  Interface interface{.inputs = {{}, {.strides = {}, .parameter = 1}}, .outputs = {}};
  int nodes = 0;
  for (const Recipe& recipe : hoist_stable_work(graph, interface, cpu::backend()))
    nodes += recipe.graph.size();
  EXPECT_GE(nodes, 2 * kSteps);
  EXPECT_LT(nodes, 40 * kSteps);
}

}  // namespace
}  // namespace mxrt::compiler
