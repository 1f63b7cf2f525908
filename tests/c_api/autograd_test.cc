#include "support.h"

namespace mxnet::test {
namespace {

TEST(AbiAutograd, GradientsAreWrittenOrAdded) {
  const Array x({1, 2}, {2});
  const Array y({3, 4}, {2});
  attach_grad(x);
  attach_grad(y, true);
  for (int pass = 0; pass < 2; ++pass) {
    const Recording recording;
    backward(x * x * y, Array({1, 10}, {2}));
  }
  EXPECT_EQ(grad(x).to_vector(), (Floats{6, 160}));
  EXPECT_EQ(grad(y).to_vector(), (Floats{2, 80}));
  int fresh = 0;
  OK(MXNDArrayGetGradState(x.handle(), &fresh));
  EXPECT_EQ(fresh, 1);
  EXPECT_THROW(grad(filled({1}, 0)), Error);
}

TEST(AbiAutograd, AGradientCanBeDifferentiated) {
  const Array x({0.5}, {1});
  attach_grad(x);
  const Recording recording;
  const Array y = invoke("sin", {x});
  NDArrayHandle head = y.handle();
  NDArrayHandle wanted = x.handle();
  NDArrayHandle* slopes = nullptr;
  int* storage = nullptr;
  OK(MXAutogradBackwardEx(1, &head, nullptr, 1, &wanted, 1, 1, 1, &slopes, &storage));
  backward(Array::adopt(slopes[0]));
  EXPECT_NEAR(grad(x).item(), -0.4794255, 1e-6);
}

TEST(AbiAutograd, GradientsPassThroughViews) {
  const Array x({1, 2, 3, 4}, {4});
  attach_grad(x);
  const Recording recording;
  backward(x.reshape({2, 2}).rows(1, 2) * 5);
  EXPECT_EQ(grad(x).to_vector(), (Floats{0, 0, 5, 5}));
}

template <class Function>
MXGenericCallback generic(Function* function) {
  return reinterpret_cast<MXGenericCallback>(reinterpret_cast<void (*)()>(function));
}

int succeed(void* /*context*/) { return 1; }

TEST(AbiCustom, AFunctionBringsItsOwnGradient) {
  const auto triple = [](int outputs, int inputs, void** handles, const int*, int, void*) {
    const Arrays arrays = adopt_all(handles, outputs + inputs);
    invoke("_mul_scalar", {arrays[0]}, {{"scalar", 3}}, arrays[1]);
    return 1;
  };
  static std::array callbacks{generic(+triple), generic(succeed)};
  static std::array<void*, 2> contexts{};
  MXCallbackList rule{2, callbacks.data(), contexts.data()};
  const Array x({1, 2}, {2});
  const Array y({0, 0}, {2});
  attach_grad(x);
  const Recording recording;
  OK(MXCustomFunctionRecord(1, handles_of({x}).data(), 1, handles_of({y}).data(), &rule));
  backward(y * 2);
  EXPECT_EQ(grad(x).to_vector(), (Floats{6, 6}));
}

// The operator squares its input.

int work(int count, void** handles, int* tags, const int* /*requests*/, int /*training*/, void*) {
  std::map<int, Array> by_tag;
  for (int i = 0; i < count; ++i) by_tag[tags[i]] = Array::adopt(handles[i]);
  if (by_tag.contains(3)) {
    invoke("elemwise_mul", {by_tag[0] * 2, by_tag[3]}, {}, by_tag[2]);
  } else {
    invoke("square", {by_tag[0]}, {}, by_tag[1]);
  }
  return 1;
}

int create_worker(const char*, int, unsigned**, const int*, const int*, MXCallbackList* list,
                  void*) {
  static std::array callbacks{generic(succeed), generic(work), generic(work)};
  static std::array<void*, 3> contexts{};
  *list = {3, callbacks.data(), contexts.data()};
  return 1;
}

int create_square(const char*, int, const char**, const char**, MXCallbackList* list) {
  const auto names = [](char*** first, void* context) {
    *first = static_cast<char**>(context);
    return 1;
  };
  const auto same_shape = [](int, int* ranks, int** sizes, void*) {
    ranks[1] = ranks[0];
    sizes[1] = sizes[0];
    return 1;
  };
  const auto needs = [](const int* seeds, const int* inputs, const int*, int* count, int** all,
                        void*) {
    static std::array<int, 2> kept;
    kept = {seeds[0], inputs[0]};
    *count = 2;
    *all = kept.data();
    return 1;
  };
  static Texts arguments{"x", nullptr};
  static Texts outputs{"y", nullptr};
  static std::array callbacks{generic(succeed),      generic(+names),      generic(+names),
                              generic(+names),       generic(+same_shape), generic(+needs),
                              generic(create_worker)};
  static std::array<void*, 7> contexts{nullptr, static_cast<void*>(arguments.data()),
                                       static_cast<void*>(outputs.data()),
                                       static_cast<void*>(&outputs[1])};
  *list = {7, callbacks.data(), contexts.data()};
  return 1;
}

TEST(AbiCustom, AnOperatorRunsBothWays) {
  OK(MXCustomOpRegister("square_in_c", create_square));
  const Array x({1, 3}, {2});
  attach_grad(x);
  Array y;
  {
    const Recording recording;
    y = invoke("Custom", {x}, {{"op_type", "square_in_c"}});
  }
  backward(y, Array({1, 10}, {2}));
  EXPECT_EQ(y.to_vector(), (Floats{1, 9}));
  EXPECT_EQ(grad(x).to_vector(), (Floats{2, 60}));
}

}  // namespace
}  // namespace mxnet::test
