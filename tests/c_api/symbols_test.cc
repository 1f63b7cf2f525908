#include "support.h"

namespace mxnet::test {
namespace {

TEST(AbiSymbols, MissingInputsBecomeVariables) {
  const Handle net = node("BatchNorm", "bn", {dense()});
  EXPECT_EQ(listed(MXSymbolListArguments, net),
            (Names{"data", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"}));
  EXPECT_EQ(listed(MXSymbolListAuxiliaryStates, net), (Names{"bn_moving_mean", "bn_moving_var"}));
  const char* json = nullptr;
  OK(MXSymbolSaveToJSON(net.get(), &json));
  const Handle loaded =
      make_handle(MXSymbolFree, [&](void** made) { return MXSymbolCreateFromJSON(json, made); });
  EXPECT_EQ(listed(MXSymbolListOutputs, loaded), Names{"bn_output"});
}

TEST(AbiSymbols, ComposingAgainReplacesVariables) {
  const Handle net = dense();
  const Handle before = node("relu", "act", {variable("image")});
  const char* key = "data";
  SymbolHandle input = before.get();
  OK(MXSymbolCompose(net.get(), "again", 1, &key, &input));
  EXPECT_EQ(listed(MXSymbolListArguments, net), (Names{"image", "fc_weight", "fc_bias"}));
  EXPECT_EQ(listed(MXSymbolListOutputs, net), Names{"again_output"});
}

TEST(AbiSymbols, AttributesAreListedInPairs) {
  const Handle x = variable("x");
  OK(MXSymbolSetAttr(x.get(), "__mood__", "calm"));
  uint32_t count = 0;
  const char** pairs = nullptr;
  OK(MXSymbolListAttr(node("relu", "r", {x}).get(), &count, &pairs));
  EXPECT_EQ(Names(pairs, pairs + size_t{2} * count), (Names{"x$__mood__", "calm"}));
  const char* value = nullptr;
  int found = 1;
  OK(MXSymbolGetAttr(x.get(), "other", &value, &found));
  EXPECT_EQ(found, 0);
}

TEST(AbiSymbols, ShapesAndDtypesAreInferred) {
  const Handle net = dense();
  const char* name = "data";
  const std::array<uint32_t, 2> starts{0, 2};
  const std::array sizes{5, 3};
  std::array<uint32_t, 3> counts{};
  std::array<const int*, 3> ranks{};
  std::array<const int**, 3> found{};
  int complete = 0;
  const auto infer = [&](auto* function, uint32_t given) {
    return function(net.get(), given, &name, starts.data(), sizes.data(), &counts[0], &ranks[0],
                    &found[0], &counts[1], &ranks[1], &found[1], &counts[2], &ranks[2], &found[2],
                    &complete);
  };
  OK(infer(MXSymbolInferShapeEx, 1));
  EXPECT_EQ(complete, 1);
  EXPECT_EQ(counts, (std::array<uint32_t, 3>{3, 1, 0}));
  EXPECT_EQ(Shape(found[0][1], found[0][1] + ranks[0][1]), (Shape{2, 3}));
  EXPECT_EQ(Shape(found[1][0], found[1][0] + ranks[1][0]), (Shape{5, 2}));
  OK(infer(MXSymbolInferShapeEx, 0));
  EXPECT_EQ(complete, 0);
  OK(infer(MXSymbolInferShapePartialEx, 0));
  EXPECT_EQ(complete, 1);
  EXPECT_EQ(ranks[0][0], 0);

  const int float64 = 1;
  OK(MXSymbolInferType(net.get(), 1, nullptr, &float64, &counts[0], &ranks[0], &counts[1],
                       &ranks[1], &counts[2], &ranks[2], &complete));
  EXPECT_EQ(Shape(ranks[0], ranks[0] + counts[0]), (Shape{1, 1, 1}));
}

TEST(AbiSymbols, ASubgraphIsCutAtItsEdge) {
  const Handle inner = node("relu", "inner", {node("exp", "outer", {variable("x")})});
  OK(MXSymbolSetAttr(inner.get(), "__subgraph_name__", "loop"));
  SymbolHandle* removed = nullptr;
  int count = 0;
  OK(MXSymbolCutSubgraph(inner.get(), &removed, &count));
  ASSERT_EQ(count, 1);
  EXPECT_EQ(listed(MXSymbolListOutputs, {removed[0], MXSymbolFree}), Names{"outer_output"});
  EXPECT_EQ(listed(MXSymbolListArguments, inner), Names{"outer_output"});
}

TEST(AbiSymbols, ItsVariablesAreListedAsSymbols) {
  SymbolHandle* found = nullptr;
  int count = 0;
  OK(MXSymbolGetInputSymbols(dense().get(), &found, &count));
  ASSERT_EQ(count, 3);
  Names names;
  for (SymbolHandle handle : std::vector(found, found + count))
    names.push_back(listed(MXSymbolListOutputs, {handle, MXSymbolFree}).at(0));
  EXPECT_EQ(names, (Names{"data", "fc_weight", "fc_bias"}));
}

const Arrays& dense_arguments() {
  static const auto* const kArrays =
      new Arrays{Array({1, 2}, {1, 2}), Array({1, 0, 10, 100}, {2, 2}), Array({5, 6}, {2})};
  return *kArrays;
}

TEST(AbiCachedOp, ItRunsAndRecords) {
  const Handle graph = make_handle(
      MXFreeCachedOp, [&](void** made) { return MXCreateCachedOp(dense().get(), made); });
  Arrays inputs = dense_arguments();
  inputs[0] = Array({1, 2}, {1, 2});
  attach_grad(inputs[0]);
  const Recording recording;
  int count = 0;
  NDArrayHandle* outputs = nullptr;
  const int* storage = nullptr;
  OK(MXInvokeCachedOpEx(graph.get(), 3, handles_of(inputs).data(), &count, &outputs, &storage));
  const Array y = Array::adopt(outputs[0]);
  EXPECT_EQ(std::pair(count, storage[0]), std::pair(1, 0));
  backward(y);
  EXPECT_EQ(y.to_vector(), (Floats{6, 216}));
  EXPECT_EQ(grad(inputs[0]).to_vector(), (Floats{11, 100}));
}

Array output_of(const Handle& executor) {
  uint32_t count = 0;
  NDArrayHandle* outputs = nullptr;
  check(MXExecutorOutputs(executor.get(), &count, &outputs));
  return adopt_all(outputs, count).at(0);
}

TEST(AbiExecutor, ItFillsOutputsAndGradientsAndShowsThem) {
  const Arrays gradients{{}, filled({2, 2}, 1), filled({2}, 1)};
  std::array<uint32_t, 3> requests{0, 1, 3};
  const Handle executor = make_handle(MXExecutorFree, [&](void** made) {
    return MXExecutorBind(dense().get(), 1, 0, 3, handles_of(dense_arguments()).data(),
                          handles_of(gradients).data(), requests.data(), 0, nullptr, made);
  });
  NamedArrays seen;
  const auto keep = [](const char* name, NDArrayHandle array, void* user) {
    (*static_cast<NamedArrays*>(user))[name] = Array::adopt(array);
  };
  OK(MXExecutorSetMonitorCallback(executor.get(), keep, &seen));
  const Array output = output_of(executor);
  OK(MXExecutorForward(executor.get(), 1));
  EXPECT_EQ(output.to_vector(), (Floats{6, 216}));
  EXPECT_EQ(seen.at("fc_output").to_vector(), (Floats{6, 216}));
  OK(MXExecutorBackward(executor.get(), 1, handles_of({Array({1, 3}, {1, 2})}).data()));
  EXPECT_EQ(gradients[1].to_vector(), (Floats{1, 2, 3, 6}));
  EXPECT_EQ(gradients[2].to_vector(), (Floats{2, 4}));
}

struct Bound {
  Handle executor;
  Arrays arguments;
  Arrays gradients;
};

template <class Bind>
Bound bound_by(const Bind& bind) {
  uint32_t count = 0;
  uint32_t state_count = 0;
  std::array<NDArrayHandle*, 3> lists{};
  const Handle executor = make_handle(MXExecutorFree, [&](void** made) {
    return bind(&count, &lists[0], &lists[1], &state_count, &lists[2], made);
  });
  return {executor, adopt_all(lists[0], count), adopt_all(lists[1], count)};
}

TEST(AbiExecutor, AReshapedOneSharesTheWeights) {
  const char* data = "data";
  const std::array<uint32_t, 2> starts{0, 2};
  Texts weights{"fc_weight", "fc_bias"};
  Texts writes{"write", "write"};
  const std::array sizes{4, 3};
  Bound first =
      bound_by([&](auto count, auto arguments, auto gradients, auto n, auto states, auto made) {
        int no_pool = -1;
        return MXExecutorSimpleBindEx(dense().get(), 1, 0, 0, nullptr, nullptr, nullptr, 2,
                                      weights.data(), writes.data(), 1, &data, sizes.data(),
                                      starts.data(), 0, nullptr, nullptr, 0, nullptr, nullptr, 2,
                                      weights.data(), &no_pool, nullptr, nullptr, nullptr, nullptr,
                                      count, arguments, gradients, n, states, nullptr, made);
      });
  EXPECT_FALSE(first.gradients[0]);
  EXPECT_EQ(first.gradients[1].shape(), (Shape{2, 3}));
  first.arguments[2] += 7;
  const std::array smaller{1, 3};
  const Bound reshaped =
      bound_by([&](auto count, auto arguments, auto gradients, auto n, auto states, auto made) {
        return MXExecutorReshapeEx(0, 0, 1, 0, 0, nullptr, nullptr, nullptr, 1, &data,
                                   smaller.data(), starts.data(), count, arguments, gradients, n,
                                   states, first.executor.get(), made);
      });
  OK(MXExecutorForward(reshaped.executor.get(), 0));
  EXPECT_EQ(output_of(reshaped.executor).to_vector(), (Floats{7, 7}));
}

TEST(AbiExecutor, ASiblingLendsItsWeightsAndThePoolItsMemory) {
  const char* data = "data";
  const char* write = "write";
  const std::array<uint32_t, 2> starts{0, 2};
  Texts weights{"fc_weight", "fc_bias"};
  Names pool_names;
  Arrays pool;
  const auto simple_bind = [&](std::array<int, 2> sizes, ExecutorHandle sibling) {
    return bound_by(
        [&](auto count, auto arguments, auto gradients, auto n, auto states, auto made) {
          int pooled = static_cast<int>(pool.size());
          Texts keys;
          for (const std::string& name : pool_names) keys.push_back(name.c_str());
          const char** new_names = nullptr;
          NDArrayHandle* new_pool = nullptr;
          const int status = MXExecutorSimpleBindEx(
              dense().get(), 1, 0, 0, nullptr, nullptr, nullptr, 0, nullptr, &write, 1, &data,
              sizes.data(), starts.data(), 0, nullptr, nullptr, 0, nullptr, nullptr, 2,
              weights.data(), &pooled, keys.data(), handles_of(pool).data(), &new_names, &new_pool,
              count, arguments, gradients, n, states, sibling, made);
          pool_names.assign(new_names, new_names + pooled);
          pool = adopt_all(new_pool, pooled);
          return status;
        });
  };
  Bound first = simple_bind({4, 1}, nullptr);
  const Bound second = simple_bind({2, 1}, first.executor.get());
  first.arguments[0] += 2;
  first.arguments[1] += 3;
  OK(MXExecutorForward(second.executor.get(), 0));
  EXPECT_EQ(output_of(second.executor).to_vector(), (Floats{6, 6, 6, 6}));
}

}  // namespace
}  // namespace mxnet::test
