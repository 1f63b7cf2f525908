#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "mxnet/c_predict_api.h"
#include "mxnet/mxnet.h"
#include "support.h"

namespace mxnet::test {
namespace {

/// softmax((x0 + 5, 10 x0 + 100 x1 + 6)), with a label that no file holds.
class AbiPredictor : public testing::Test {
 protected:
  void SetUp() override {
    const Handle net = node("SoftmaxOutput", "softmax", {dense()});
    check(MXSymbolSaveToFile(net.get(), symbol_path_.c_str()));
    save(params_path_,
         {{"arg:fc_weight", Array({1, 0, 10, 100}, {2, 2})}, {"arg:fc_bias", Array({5, 6}, {2})}});
    json_ = contents(symbol_path_);
    params_ = contents(params_path_);
  }
  void TearDown() override {
    std::filesystem::remove(symbol_path_);
    std::filesystem::remove(params_path_);
  }

  static std::string contents(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
  }

  int create(PredictorHandle* made) {
    return MXPredCreate(json_.c_str(), params_.data(), static_cast<int>(params_.size()), 1, 0, 1,
                        &name_, starts_.data(), sizes_.data(), made);
  }

  static Floats predict(PredictorHandle predictor, const Floats& input) {
    check(MXPredSetInput(predictor, "data", input.data(), input.size()));
    check(MXPredForward(predictor));
    uint32_t* shape = nullptr;
    uint32_t rank = 0;
    check(MXPredGetOutputShape(predictor, 0, &shape, &rank));
    Floats output(size_t{shape[0]} * shape[rank - 1]);
    check(MXPredGetOutput(predictor, 0, output.data(), output.size()));
    return output;
  }

  std::filesystem::path symbol_path_ = scratch("net-symbol.json");
  std::filesystem::path params_path_ = scratch("net.params");
  std::string json_;
  std::string params_;
  const char* name_ = "data";
  std::array<uint32_t, 2> starts_{0, 2};
  std::array<uint32_t, 2> sizes_{1, 2};
};
using Predictor = AbiPredictor;

constexpr double kSigmoidOfOne = 0.7310585786;

TEST_F(AbiPredictor, ItPredictsAndCanBeReshaped) {
  const Handle first = make_handle(MXPredFree, [&](void** made) { return create(made); });
  EXPECT_NEAR(predict(first.get(), {0, 0})[1], kSigmoidOfOne, 1e-6);
  Texts names{"data", "softmax_label"};
  const std::array<uint32_t, 3> starts{0, 2, 3};
  const std::array<uint32_t, 3> sizes{2, 2, 2};
  const Handle second = make_handle(MXPredFree, [&](void** made) {
    return MXPredReshape(2, names.data(), starts.data(), sizes.data(), first.get(), made);
  });
  EXPECT_NEAR(predict(second.get(), {9, 9, 0, -0.02})[2], kSigmoidOfOne, 1e-6);
}

TEST_F(Predictor, AMonitorMayUseThePredictorThatCallsIt) {
  const Handle predictor = make_handle(MXPredFree, [&](void** made) { return create(made); });
  struct Seen {
    PredictorHandle predictor;
    uint32_t rank = 0;
  } seen{predictor.get()};
  const auto monitor = [](const char* /*name*/, NDArrayHandle array, void* user) {
    auto* own = static_cast<Seen*>(user);
    uint32_t* shape = nullptr;
    check(MXPredGetOutputShape(own->predictor, 0, &shape, &own->rank));
    check(MXNDArrayFree(array));
  };
  check(MXPredSetMonitorCallback(predictor.get(), monitor, &seen, false));
  EXPECT_NEAR(predict(predictor.get(), {0, 0})[1], kSigmoidOfOne, 1e-6);
  EXPECT_EQ(seen.rank, 2);
}

TEST_F(AbiPredictor, AnInnerLayerCanBeTheOutput) {
  const char* layer = "fc";
  const Handle predictor = make_handle(MXPredFree, [&](void** made) {
    return MXPredCreatePartialOut(json_.c_str(), params_.data(), static_cast<int>(params_.size()),
                                  1, 0, 1, &name_, starts_.data(), sizes_.data(), 1, &layer, made);
  });
  EXPECT_EQ(predict(predictor.get(), {1, 2}), (Floats{6, 216}));
}

TEST_F(AbiPredictor, AListGivesNamesAndElements) {
  uint32_t length = 0;
  const Handle list = make_handle(MXNDListFree, [&](void** made) {
    return MXNDListCreate(params_.data(), static_cast<int>(params_.size()), made, &length);
  });
  const char* name = nullptr;
  const float* elements = nullptr;
  const uint32_t* sizes = nullptr;
  uint32_t rank = 0;
  OK(MXNDListGet(list.get(), 1, &name, &elements, &sizes, &rank));
  EXPECT_STREQ(name, "arg:fc_weight");
  EXPECT_EQ(Floats(elements, elements + size_t{sizes[0]} * sizes[rank - 1]),
            (Floats{1, 0, 10, 100}));
  EXPECT_EQ(MXNDListGet(list.get(), length, &name, &elements, &sizes, &rank), -1);
}

TEST_F(Predictor, ManyThreadsPredictAtOnceAndKeepTheirOwnErrors) {
  constexpr int kThreads = 8;
  std::array<PredictorHandle, kThreads> shared{};
  OK(MXPredCreateMultiThread(json_.c_str(), params_.data(), static_cast<int>(params_.size()), 1, 0,
                             1, &name_, starts_.data(), sizes_.data(), kThreads, shared.data()));
  const auto work = [&](int thread) {
    const Handle sharing(shared[thread], MXPredFree);
    const std::string wrong = "input" + std::to_string(thread);
    const float x = 0.01F * static_cast<float>(thread);
    for (int round = 0; round < 200; ++round) {
      const Handle own = make_handle(MXPredFree, [&](void** made) { return create(made); });
      REFUSED(MXPredSetInput(own.get(), wrong.c_str(), &x, 1), wrong);
      for (void* predictor : {own.get(), sharing.get()})
        EXPECT_NEAR(predict(predictor, {0, x})[1], 1 / (1 + std::exp(-1 - thread)), 1e-6);
    }
  };
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
}

TEST_F(Predictor, FilesCutAnywhereAreRefused) {
  PredictorHandle predictor = nullptr;
  const std::string whole = params_;
  for (params_.pop_back(); !params_.empty(); params_.pop_back()) {
    REFUSED(create(&predictor), "MXPredCreate: params: ");
  }
  REFUSED(create(&predictor), "the parameters lack 'fc_weight'");
  params_ = whole;
  for (json_.resize(json_.rfind('}')); !json_.empty(); json_.pop_back()) {
    REFUSED(create(&predictor), "MXPredCreate: json: ");
  }
  EXPECT_EQ(predictor, nullptr);
}

TEST_F(Predictor, WrongSizesAndNamesAreRefused) {
  const Handle predictor = make_handle(MXPredFree, [&](void** made) { return create(made); });
  Floats three(3);
  REFUSED(MXPredGetOutput(predictor.get(), 0, three.data(), 2), "before a forward pass");
  REFUSED(MXPredSetInput(predictor.get(), "data", three.data(), 3),
          "2 elements, but the count is 3");
  OK(MXPredForward(predictor.get()));
  REFUSED(MXPredGetOutput(predictor.get(), 0, three.data(), 3), "2 elements, but the count is 3");
  REFUSED(MXPredGetOutput(predictor.get(), 1, three.data(), 2), "no output 1");
  PredictorHandle other = nullptr;
  sizes_[1] = 3;
  REFUSED(create(&other), "FullyConnected 'fc'");
  name_ = "date";
  REFUSED(create(&other), "'date'");
}

TEST_F(Predictor, TheCppModelFillsLabelsAndCanBeTrained) {
  const Model model(symbol_path_, params_path_);
  EXPECT_EQ(model.inputs(), Names{"data"});
  const Array x({0, 0}, {1, 2});
  EXPECT_NEAR(model(x).to_vector()[1], kSigmoidOfOne, 1e-6);
  EXPECT_THROW(model.run({{"date", x}}), Error);
  const Array& bias = model.parameters().at("fc_bias");
  attach_grad(bias);
  const Recording recording;
  backward(model.run({{"data", x}, {"softmax_label", Array({1}, {1})}})[0]);
  EXPECT_NEAR(grad(bias).to_vector()[1], kSigmoidOfOne - 1, 1e-6);
}

TEST(CppOperators, TheyTakeTypedOptionsAndGiveOneOutputOrAll) {
  const Array x({3, 1, 2, 0}, {2, 2});
  EXPECT_EQ(op::slice(x, {.begin = {std::nullopt, 1}, .end = {2, 2}}).to_vector(), (Floats{1, 0}));
  EXPECT_EQ(op::FullyConnected(x, x, {}, {.num_hidden = 2, .no_bias = true}).to_vector(),
            (Floats{10, 6, 6, 4}));
  EXPECT_EQ(op::concat({x, 1 - x}, {.dim = 0}).rows(3, 4).to_vector(), (Floats{-1, 1}));
  EXPECT_EQ(op::cast(x, {.dtype = DType::kUint8}).to_vector<uint8_t>()[0], 3);
  EXPECT_EQ(op::split<Arrays>(x, {.num_outputs = 2})[1].to_vector(), (Floats{1, 0}));
  EXPECT_THROW(op::split(x, {.num_outputs = 2}), Error);
  EXPECT_THROW(x.to_vector<double>(), Error);
  op::sgd_update(x, x, {.lr = 0.5, .out = x});
  EXPECT_EQ(x.to_vector(), (Floats{1.5, 0.5, 1, 0}));
}

}  // namespace
}  // namespace mxnet::test
