// What the passes achieve. That they keep results the same is tested from Python.

#include <gtest/gtest.h>

#include <array>

#include "backend/cpu/backend.h"
#include "compiler/passes.h"
#include "compiler/plan.h"
#include "ir/gradient.h"
#include "ir/recurrence.h"

namespace mxrt::compiler {
namespace {

using ir::Graph;
using ir::Value;

const ir::Window kSame3x3{{3, 3}, {1, 1}, {1, 1}, {1, 1}};

Plan compile(const Graph& graph, const Interface& interface = {},
             Optimization level = Optimization::kFull) {
  return {graph, interface, cpu::backend(), level};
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
  const Graph moved = pool_first(graph).value_or(graph);
  const ir::Node& last = moved[moved.outputs()[0]];
  EXPECT_EQ(last.primitive, ir::Primitive(ir::Elementwise{ir::Fn::tanh}));
  EXPECT_EQ(moved[last.operands[0]].operands, ir::Ids{x.id()});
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
    const Graph trimmed = trim_gradients(simplify(graph));
    std::vector<bool> found;
    for (int id = 0; id < trimmed.size(); ++id) {
      if (const auto* gradient = std::get_if<ir::RecurrenceGradient>(&trimmed[id].primitive))
        found.push_back(gradient->of_input);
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
