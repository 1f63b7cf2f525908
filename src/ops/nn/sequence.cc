// Operators on a batch of sequences of different lengths.

#include "ops/nn/sequence.h"

namespace mxrt::ops {

Value within_lengths(Value x, Value lengths) {
  return select(cast(less(positions(x, 0), along_axis(lengths, 1, x.rank())), x.dtype()), x, 0);
}

namespace {

struct Sequential : Operator {
  bool use_sequence_length = false;
  int64_t axis = 0;

  void declare_inputs(Declaration& d) {
    d.attribute("use_sequence_length", &use_sequence_length,
                "Without this, every sequence fills the axis of time.");
    d.input("data");
    d.input("sequence_length", {.typing = Typing::kFree, .present = use_sequence_length});
  }
  void declare_axis(Declaration& d) {
    d.attribute("axis", &axis, "The axis of time, 0 or 1. The other one is the batch.");
  }
  void validate() const override {
    require(axis == 0 || axis == 1, "axis must be 0 or 1, not ", axis);
  }
  /// As int64, shaped to broadcast against the data.
  Value lengths(const Call& in) const {
    expect_rank("data", in[0].shape(), 2);
    if (!use_sequence_length) {
      return constant(in.graph(), length_of(in[0], axis), DType::kInt64, Shape(in[0].rank(), 1));
    }
    expect_shape("sequence_length", in[1], {in[0].size(1 - axis)}, "data ", in[0].shape());
    return along_axis(cast(in[1], DType::kInt64), 1 - axis, in[0].rank());
  }
  void complete_lengths(PartialShapes& shapes) const {
    const PartialShape& data = shapes.inputs[0];
    if (use_sequence_length && data && data->size() > 1)
      merge(shapes.inputs[1], Shape{(*data)[1 - axis]});
  }
  void complete_shapes(PartialShapes& shapes) const override {
    unify({&shapes.inputs.front(), &shapes.outputs.front()});
    complete_lengths(shapes);
  }
  /// The step at `times` of each sequence. Whole steps are copied at once.
  Value steps_at(Value x, Value times) const {
    const Shape leading = sizes(x.shape(), 0, 2);
    const Shape rest = sizes(x.shape(), 2, x.rank());
    const Value row = axis == 0 ? times * length_of(x, 1) + positions(x, 1)
                                : positions(x, 0) * length_of(x, 1) + times;
    // A time past the end must not land in a neighbouring sequence.
    const Value checked =
        select(less(times, length_of(x, axis)), row, static_cast<double>(element_count(leading)));
    return take(reshape(x, joined({element_count(leading)}, rest)),
                reshape(checked, sizes(checked.shape(), 0, 2)), 0);
  }
};

struct SequenceMask final : Sequential {
  Scalar value;

  void declare(Declaration& d) override {
    declare_inputs(d);
    d.attribute("value", &value, "The number to put past the end of each sequence.");
    declare_axis(d);
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    const Value length = lengths(in);
    if (!use_sequence_length) return {x};
    const Value inside = cast(less(positions(x, axis), length), x.dtype());
    return {select(inside, x, in.scalar(value, x.dtype()))};
  }
};

struct SequenceLast final : Sequential {
  void declare(Declaration& d) override {
    declare_inputs(d);
    declare_axis(d);
  }
  Values lower(Call& in) const override {
    const Value x = in[0];
    const Value length = lengths(in);
    require(x.size(axis) > 0, "data ", x.shape(), " has no steps on axis ", axis);
    if (!use_sequence_length) return {squeeze(slice_at(x, axis, x.size(axis) - 1), {axis})};
    const Value has_steps = cast(greater(length, 0), x.dtype());
    return {squeeze(select(has_steps, steps_at(x, maximum(length - 1, 0)), 0), {axis})};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    complete_lengths(shapes);
    if (const PartialShape& data = shapes.inputs[0])
      merge(shapes.outputs[0], without_axis(*data, axis));
  }
};

struct SequenceReverse final : Sequential {
  void declare(Declaration& d) override {
    declare_inputs(d);
    declare_axis(d);
  }
  Values lower(Call& in) const override {
    const Value length = lengths(in);
    const Value time = positions(in[0], axis);
    return {steps_at(in[0], select(less(time, length), length - 1 - time, time))};
  }
};

const Family kFamily([] {
  define<SequenceMask>("SequenceMask", "Replaces what lies past the end of each sequence.");
  define<SequenceLast>("SequenceLast", "The last step of each sequence, or zeros if it is empty.");
  define<SequenceReverse>("SequenceReverse", "Reverses each sequence, and leaves its padding.");
});

}  // namespace
}  // namespace mxrt::ops
