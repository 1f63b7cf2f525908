// Trains a small network to tell whether a point lies inside a circle, and saves its weights.
// Usage: train [WEIGHTS.params]

#include <mxnet/mxnet.h>

#include <iostream>

using mxnet::Array;
namespace op = mxnet::op;

namespace {

constexpr int64_t kHidden = 32;

struct Points {
  explicit Points(int64_t count)
      : places(op::random_uniform({.low = -1, .high = 1, .shape = {count, 2}})),
        inside(op::broadcast_lesser(op::sum(places * places, {.axis = {1}}), Array({0.64F}, {1}))) {
  }
  Array places;
  Array inside;
};

Array scores(const mxnet::NamedArrays& weights, const Array& places) {
  const Array hidden = op::relu(
      op::FullyConnected(places, weights.at("w1"), weights.at("b1"), {.num_hidden = kHidden}));
  return op::FullyConnected(hidden, weights.at("w2"), weights.at("b2"), {.num_hidden = 2});
}

}  // namespace

int main(int count, char** arguments) try {
  mxnet::seed(0);
  const auto random = [](const mxnet::Shape& shape) {
    return op::random_normal({.scale = 0.5, .shape = shape});
  };
  mxnet::NamedArrays weights{{"w1", random({kHidden, 2})},
                             {"b1", random({kHidden})},
                             {"w2", random({2, kHidden})},
                             {"b2", random({2})}};
  for (const auto& [name, weight] : weights) attach_grad(weight);

  for (int step = 0; step < 2000; ++step) {
    const Points batch(128);
    Array loss;
    {
      const mxnet::Recording recording;
      loss = -op::mean(op::pick(op::log_softmax(scores(weights, batch.places)), batch.inside));
    }
    backward(loss);
    for (auto& [name, weight] : weights) weight -= 0.2 * grad(weight);
    if (step % 500 == 0) std::cout << "step " << step << ": loss " << loss.item() << '\n';
  }

  const Points test(2000);
  const Array guesses = op::argmax(scores(weights, test.places), {.axis = 1});
  std::cout << "accuracy " << op::mean(op::broadcast_equal(guesses, test.inside)).item() << '\n';
  if (count > 1) mxnet::save(arguments[1], weights);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
