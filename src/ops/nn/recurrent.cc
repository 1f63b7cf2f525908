// The operator RNN: layers of one kind of cell, with all their parameters in one vector.

#include <algorithm>

#include "ir/recurrence.h"
#include "ops/nn/sequence.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Hands out the parameters in turn.
class Cursor {
 public:
  Cursor(Value all, int64_t start) : all_(all), next_(start) {}
  Value take(const Shape& shape) {
    const int64_t begin = next_;
    next_ += element_count(shape);
    return reshape(slice_axis(all_, 0, begin, next_), shape);
  }

 private:
  Value all_;
  int64_t next_;
};

/// Each sequence from its last step to its first. What lies past its length stays.
Value backwards(Value x, Value lengths) {
  if (!lengths) return slice(x, {x.size(0) - 1, 0, 0}, {-1, 1, 1}, x.shape());
  const Value step = positions(x, 0);
  const Value length = along_axis(lengths, 1, 3);
  return take_along(x, select(less(step, length), length - 1 - step, step), 0);
}

struct Rnn final : Operator {
  int64_t state_size = 0;
  int64_t num_layers = 0;
  bool bidirectional = false;
  std::string mode = "lstm";
  double p = 0;
  bool state_outputs = false;
  std::optional<int64_t> projection_size;
  std::optional<double> clip_min, clip_max;
  bool clip_nan = false;
  bool use_sequence_length = false;

  void declare(Declaration& d) override {
    d.attribute("state_size", &state_size, "The number of units in each layer.", kRequired);
    d.attribute("num_layers", &num_layers, "The number of layers.", kRequired);
    d.attribute("bidirectional", &bidirectional, "Also go through the steps backwards.");
    d.attribute("mode", &mode, "The kind of cell.", kRequired, "gru|lstm|rnn_relu|rnn_tanh");
    d.attribute("p", &p, "The dropout between layers, in training.");
    d.attribute("state_outputs", &state_outputs, "Also return the last states.");
    d.attribute("projection_size", &projection_size, "What an LSTM's output is projected to.");
    d.attribute("lstm_state_clip_min", &clip_min, "The lower bound of an LSTM's cell state.");
    d.attribute("lstm_state_clip_max", &clip_max, "The upper bound of an LSTM's cell state.");
    d.attribute("lstm_state_clip_nan", &clip_nan, "Turn NaN in that state into the lower bound.");
    d.attribute("use_sequence_length", &use_sequence_length, "End each sequence at its length.");
    d.input("data");
    d.input("parameters");
    d.input("state");
    d.input("state_cell", {.present = is_lstm()});
    d.input("sequence_length", {.typing = Typing::kFree, .present = use_sequence_length});
    d.output("output");
    if (state_outputs) d.output("state_output");
    if (state_outputs && is_lstm()) d.output("statecell_output");
  }
  void validate() const override {
    require(state_size >= 1 && num_layers >= 1 && output_size() >= 1,
            "state_size, num_layers and projection_size must be positive");
    require(p >= 0 && p <= 1, "p must be from 0 to 1, not ", p);
    require(is_lstm() || (!projection_size && !clip_min && !clip_max),
            "projection_size and lstm_state_clip_* need mode 'lstm', not '", mode, "'");
    require(clip_min.has_value() == clip_max.has_value() && clip_min <= clip_max,
            "lstm_state_clip_min and lstm_state_clip_max must be given together, and in order");
  }

  bool is_lstm() const { return mode == "lstm"; }
  Cell cell() const {
    if (mode.starts_with("rnn")) return mode == "rnn_relu" ? Cell::kRelu : Cell::kTanh;
    return is_lstm() ? Cell::kLstm : Cell::kGru;
  }
  int64_t directions() const { return bidirectional ? 2 : 1; }
  int64_t output_size() const { return projection_size.value_or(state_size); }
  int64_t gate_rows() const { return gate_count(cell()) * state_size; }
  int64_t bias_size() const { return element_count({num_layers, directions(), 2, gate_rows()}); }
  int64_t parameter_count(int64_t inputs) const {
    const int64_t columns = inputs + element_count({num_layers - 1, directions(), output_size()}) +
                            num_layers * output_size();
    return element_count({directions(), gate_rows(), columns}) + bias_size() +
           element_count({num_layers, directions(), projection_size.value_or(0), state_size});
  }
  Shape state_shape(size_t state, int64_t batch) const {
    return {num_layers * directions(), batch, state == 0 ? output_size() : state_size};
  }

  /// MXNet has a GRU's reset gate first, and the primitive its update gate.
  Value in_gate_order(Value x) const {
    if (cell() != Cell::kGru) return x;
    const auto gate = [&](int64_t i) {
      return slice_axis(x, 0, i * state_size, (i + 1) * state_size);
    };
    return concat({gate(1), gate(0), gate(2)}, 0);
  }
  Value take_bias(Cursor& biases) const {
    const Value of_input = in_gate_order(biases.take({gate_rows()}));
    const Value of_state = in_gate_order(biases.take({gate_rows()}));
    if (cell() != Cell::kGru) return of_input + of_state;
    const int64_t split = 2 * state_size;
    return concat(
        {slice_axis(of_input + of_state, 0, 0, split), slice_axis(of_input, 0, split, gate_rows()),
         slice_axis(of_state, 0, split, gate_rows())},
        0);
  }

  /// For what the primitive does not do.
  Values run_adjusted(const RecurrentLayer& layer, Value projection, Value lengths) const {
    const DType dtype = layer.x.dtype();
    Values results = unroll(layer, [&](int64_t step, const Values& before, Values after) {
      if (clip_min) {
        const Value memory =
            clamp(clip_nan ? select(is_nan(after[1]), *clip_min, after[1]) : after[1], *clip_min,
                  *clip_max);
        after = {after[2] * tanh(memory), memory};
      }
      after.resize(before.size());
      if (projection) after[0] = matmul(after[0], transpose(projection, {1, 0}));
      if (!lengths) return after;
      const Value running =
          along_axis(cast(greater(lengths, static_cast<double>(step)), dtype), 0, 2);
      for (size_t i = 0; i < after.size(); ++i) after[i] = select(running, after[i], before[i]);
      return after;
    });
    if (lengths) results[0] = within_lengths(results[0], lengths);
    return results;
  }

  void check_shapes(const Call& in) const {
    const Shape& data = in[0].shape();
    require(data.size() == 3 && data[0] >= 1, "data must have shape (steps, batch, inputs), not ",
            data);
    expect_float("data", in[0].dtype());
    expect_shape("parameters", in[1], {parameter_count(data[2])}, "data ", data, " in mode ", mode);
    expect_shape("state", in[2], state_shape(0, data[1]), "data ", data);
    if (is_lstm()) expect_shape("state_cell", in[3], state_shape(1, data[1]), "data ", data);
    if (use_sequence_length)
      expect_shape("sequence_length", in.inputs().back(), {data[1]}, "data ", data);
  }

  Values lower(Call& in) const override {
    check_shapes(in);
    const Value lengths = use_sequence_length ? clamp(cast(in.inputs().back(), DType::kInt64), 0,
                                                      static_cast<double>(in[0].size(0)))
                                              : Value();
    Cursor weights(in[1], 0);
    Cursor biases(in[1], in[1].size() - bias_size());
    std::vector<Values> last_states(is_lstm() ? 2 : 1);
    Value x = lengths ? within_lengths(in[0], lengths) : in[0];
    for (int64_t depth = 0; depth < num_layers; ++depth) {
      if (depth > 0 && p > 0 && in.mode().training) {
        const Value kept = greater_equal(random(in.graph(), x.shape(), DType::kFloat32), p);
        x = x * cast(kept * (p < 1 ? 1 / (1 - p) : 0), x.dtype());
      }
      Values outputs;
      for (int64_t direction = 0; direction < directions(); ++direction) {
        RecurrentLayer layer{cell(),
                             direction == 0 ? x : backwards(x, lengths),
                             in_gate_order(weights.take({gate_rows(), x.size(2)})),
                             in_gate_order(weights.take({gate_rows(), output_size()})),
                             take_bias(biases),
                             {}};
        const Value projection =
            projection_size ? weights.take({*projection_size, state_size}) : Value();
        const int64_t index = depth * directions() + direction;
        for (size_t i = 0; i < last_states.size(); ++i)
          layer.states.push_back(squeeze(slice_axis(in[2 + i], 0, index, index + 1), {0}));
        const Values results = projection || clip_min || lengths
                                   ? run_adjusted(layer, projection, lengths)
                                   : recur(layer, in.mode().training);
        outputs.push_back(direction == 0 ? results[0] : backwards(results[0], lengths));
        for (size_t i = 0; i < last_states.size(); ++i)
          last_states[i].push_back(expand_dims(results[1 + i], 0));
      }
      x = concat(outputs, 2);
    }
    Values results{x};
    for (size_t i = 0; state_outputs && i < last_states.size(); ++i)
      results.push_back(concat(last_states[i], 0));
    return results;
  }

  void complete_shapes(PartialShapes& shapes) const override {
    merge(shapes.inputs[0], Shape(3, kUnknown));
    const Shape data = *shapes.inputs[0];
    if (data[2] != kUnknown) merge(shapes.inputs[1], Shape{parameter_count(data[2])});
    for (size_t i = 0; i < (is_lstm() ? 2U : 1U); ++i) {
      merge(shapes.inputs[2 + i], state_shape(i, data[1]));
      if (state_outputs) merge(shapes.outputs[1 + i], state_shape(i, data[1]));
    }
    if (use_sequence_length) merge(shapes.inputs.back(), Shape{data[1]});
    merge(shapes.outputs[0], Shape{data[0], data[1], directions() * output_size()});
  }
};

struct JoinParameters final : Operator {
  int64_t count = 1;
  int64_t dim = 1;

  void declare(Declaration& d) override {
    d.input_count("num_args", &count);
    d.attribute("dim", &dim, "The axis to join along.");
    d.inputs("arg", count);
  }
  Values lower(Call& in) const override { return {concat(in.inputs(), dim)}; }
  /// The unknown parts are the first layer's input weights, which are alike in both directions.
  void complete_shapes(PartialShapes& shapes) const override {
    if (!is_complete(shapes.outputs[0]) || shapes.outputs[0]->size() != 1) return;
    int64_t rest = shapes.outputs[0]->front();
    std::vector<PartialShape*> unknown;
    for (PartialShape& part : shapes.inputs) {
      if (is_complete(part)) {
        rest -= element_count(*part);
      } else {
        unknown.push_back(&part);
      }
    }
    if (unknown.size() > 2 || rest < 0) return;
    for (PartialShape* part : unknown) merge(*part, Shape{rest / std::ssize(unknown)});
  }
};

const Family kFamily([] {
  define<Rnn>("RNN",
              "Recurrent layers over (steps, batch, inputs). parameters holds, for each layer and "
              "direction, the input, state and any projection weights; then likewise two biases.");
  define<JoinParameters>("_rnn_param_concat", "Joins the parameters of RNN.");
});

}  // namespace
}  // namespace mxrt::ops
