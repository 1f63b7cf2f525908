// What an imported ONNX model does that depends on values.

#include <algorithm>

#include "ops/tensor/shared.h"
#include "runtime/call/compute.h"
#include "runtime/procedures/procedure.h"
#include "symbol/subgraph.h"

namespace mxrt {
namespace {

using ops::kRequired;

/// Plans are made for shapes, so a number that decides a shape has to travel as one.
struct ReadSizes final : Procedure {
  /// Added to each number, since no size is negative.
  static constexpr int64_t kOffset = int64_t{1} << 50;
  int64_t num_outputs = 1;

  void declare(ops::Declaration& d) override {
    d.attribute("num_outputs", &num_outputs, "The number of elements of data.");
    d.input("data");
    d.outputs(num_outputs);
  }
  std::vector<NDArray> run(const std::vector<NDArray>& in, Context context) const override {
    require(in[0].type().size() == num_outputs, "data has shape ", in[0].shape(), ", but needs ",
            num_outputs, " elements");
    std::vector<NDArray> results;
    for (const int64_t number : download_integers(in[0])) {
      const Shape shape{0, std::clamp(number, -kOffset, kOffset) + kOffset};
      results.push_back(zeros({shape, in[0].dtype()}, context));
    }
    return results;
  }
};

/// The inputs are the most steps, whether to start, the states, and what else the body reads. The
/// body gets the step's number for the first. It returns whether to go on, the states, and what is
/// to be stacked.
struct Loop final : Procedure, HasSubgraphs {
  int64_t num_args = 0;
  int64_t num_outputs = 1;
  int64_t num_states = 0;
  Ints sources;
  std::shared_ptr<const Subgraph> body;

  size_t subgraph_count() const override { return 1; }
  void declare(ops::Declaration& d) override {
    d.attribute("num_args", &num_args, "The number of inputs and subgraphs.", kRequired);
    d.attribute("num_outputs", &num_outputs, "The number of outputs.", kRequired);
    d.attribute("num_states", &num_states, "How many of them are states.", kRequired);
    d.attribute("sources", &sources, "The input for each variable of the body.", kRequired);
    if (num_args > 1) d.inputs("data", num_args - 1);
    d.outputs(num_outputs);
  }
  void set_subgraphs(const std::vector<Symbol>& subgraphs) override {
    require(num_states >= 0 && num_states <= num_outputs && num_states + 2 < num_args,
            "it has too few inputs or outputs for num_states=", num_states);
    body = std::make_shared<Subgraph>(subgraphs[0], sources, num_args - 1, num_outputs + 1);
  }
  bool complete_types(ops::PartialTypes& types) const override {
    const std::vector<PartialType> results = body->infer(types.inputs);
    std::copy(results.begin() + 1, results.end(), types.outputs.begin());
    return true;
  }

  static int64_t only_number(const NDArray& array) {
    require(array.type().size() == 1, "expected one number, but got shape ", array.shape());
    return download_integers(array)[0];
  }
  /// With no step taken, only inference can tell the types of what would be stacked.
  NDArray no_steps(const std::vector<NDArray>& inputs, int64_t output, Context context) const {
    std::vector<ops::PartialShape> shapes;
    std::vector<PartialType> dtypes;
    for (const NDArray& input : inputs) {
      shapes.emplace_back(input.shape());
      dtypes.emplace_back(input.dtype());
    }
    const ops::PartialShape step = body->infer(shapes)[output + 1];
    const PartialType dtype = body->infer(dtypes)[output + 1];
    require(step && ops::is_complete(step) && dtype, "it took no step, so output ", output,
            " has no shape");
    return zeros({ops::joined({0}, step.value_or(Shape())), dtype.value_or(DType{})}, context);
  }
  std::vector<NDArray> run(const std::vector<NDArray>& given, Context context) const override {
    require(body != nullptr, "it needs its subgraph");
    std::vector<NDArray> inputs = given;
    std::vector<std::vector<NDArray>> history(num_outputs);
    const int64_t most = only_number(given[0]);
    for (int64_t step = 0; step < most && only_number(inputs[1]) != 0; ++step) {
      inputs[0] = upload({step}, context);
      const std::vector<NDArray> results = body->run(inputs, context);
      std::copy_n(results.begin(), 1 + num_states, inputs.begin() + 1);
      for (int64_t i = num_states; i < num_outputs; ++i) history[i].push_back(results[i + 1]);
    }
    std::vector<NDArray> outputs;
    for (int64_t i = 0; i < num_states; ++i) outputs.push_back(copy_of(inputs[i + 2]));
    for (int64_t i = num_states; i < num_outputs; ++i) {
      outputs.push_back(history[i].empty() ? no_steps(inputs, i, context)
                                           : invoke("stack", history[i])[0]);
    }
    return outputs;
  }
};

const ops::Family kFamily([] {
  ops::define<ReadSizes>("_onnx_read_sizes",
                         "For each element n of data, an array of shape (0, n + 2^50).");
  ops::define<Loop>("_onnx_loop", "Runs a subgraph for as long as it asks, up to a count.");
});

}  // namespace
}  // namespace mxrt
