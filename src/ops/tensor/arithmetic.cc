// Operators of two operands: two arrays of one shape, two that broadcast, or an array and a number.

#include "ops/operator.h"

namespace mxrt::ops {
namespace {

using BinaryFn = Value (*)(Operand, Operand);

struct Binary final : Operator {
  Binary(BinaryFn fn, bool broadcasts) : fn(fn), broadcasts(broadcasts) {}
  BinaryFn fn;
  bool broadcasts;

  void declare(Declaration& d) override {
    d.input("lhs");
    d.input("rhs");
  }
  Values lower(Call& in) const override {
    require(broadcasts || in[0].shape() == in[1].shape(), "lhs has shape ", in[0].shape(),
            " and rhs ", in[1].shape(),
            ", but they must be equal. To broadcast, use the broadcast_ form of the operator.");
    return {fn(in[0], in[1])};
  }
  void complete_shapes(PartialShapes& shapes) const override {
    if (!broadcasts) return shapes.unify_all();
    const PartialShape& a = shapes.inputs[0];
    const PartialShape& b = shapes.inputs[1];
    if (!a || !b) return;
    Shape output(std::max(a->size(), b->size()), 1);
    for (const Shape& operand : {*a, *b}) {
      auto size = output.end() - std::ssize(operand);
      for (const int64_t own : operand) {
        if (own != 1 && (*size == 1 || *size == kUnknown)) *size = own;
        ++size;
      }
    }
    merge(shapes.outputs[0], output);
  }
};

struct WithScalar final : Operator {
  WithScalar(BinaryFn fn, bool reversed) : fn(fn), reversed(reversed) {}
  BinaryFn fn;
  bool reversed;
  Scalar scalar{1};

  void declare(Declaration& d) override {
    d.attribute("scalar", &scalar, "The other operand, converted to the dtype of data.");
    d.hint("is_int");
    d.input("data");
  }
  Values lower(Call& in) const override {
    const Value number = in.scalar(scalar, in[0].dtype());
    return {reversed ? fn(number, in[0]) : fn(in[0], number)};
  }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

struct AddN final : Operator {
  int64_t count = 1;

  void declare(Declaration& d) override {
    d.input_count("num_args", &count);
    d.inputs("arg", count);
  }
  Values lower(Call& in) const override {
    Value total;
    for (const Value term : in.inputs()) {
      expect_shape("an input", term, in[0].shape(), "adding it to the first");
      total = total ? total + widen(term) : widen(term);
    }
    return {cast(total, in[0].dtype())};
  }
  void complete_shapes(PartialShapes& shapes) const override { shapes.unify_all(); }
};

struct Names {
  std::string_view same_shape, broadcast, scalar, reversed_scalar = {};
};

void define_forms(BinaryFn fn, std::string_view what, Names names) {
  define(names.same_shape, join_text(what, ", for arrays of one shape."), Binary(fn, false));
  define(names.broadcast, join_text(what, ", with broadcasting."), Binary(fn, true));
  define(names.scalar, join_text(what, ", with a number on the right."), WithScalar(fn, false));
  if (names.reversed_scalar.empty()) return;
  define(names.reversed_scalar, join_text(what, ", with a number on the left."),
         WithScalar(fn, true));
}

const Family kFamily([] {
  define<AddN>("add_n ElementWiseSum", "The sum of any number of arrays of one shape.");
  define_forms(add, "The sum",
               {"elemwise_add _add _plus _Plus _grad_add", "broadcast_add broadcast_plus",
                "_plus_scalar _PlusScalar"});
  define_forms(subtract, "The difference",
               {"elemwise_sub _sub _minus _Minus", "broadcast_sub broadcast_minus",
                "_minus_scalar _MinusScalar", "_rminus_scalar _RMinusScalar"});
  define_forms(multiply, "The product",
               {"elemwise_mul _mul _Mul", "broadcast_mul", "_mul_scalar _MulScalar"});
  define_forms(divide, "The quotient",
               {"elemwise_div _div _Div", "broadcast_div", "_div_scalar _DivScalar",
                "_rdiv_scalar _RDivScalar"});
  define_forms(
      mod, "The remainder, with the divisor's sign",
      {"_mod _Mod", "broadcast_mod", "_mod_scalar _ModScalar", "_rmod_scalar _RModScalar"});
  define_forms(power, "The power",
               {"_power _Power", "broadcast_power", "_power_scalar _PowerScalar",
                "_rpower_scalar _RPowerScalar"});
  define_forms(maximum, "The larger",
               {"_maximum _Maximum", "broadcast_maximum", "_maximum_scalar _MaximumScalar"});
  define_forms(minimum, "The smaller",
               {"_minimum _Minimum", "broadcast_minimum", "_minimum_scalar _MinimumScalar"});
  define_forms(hypot, "The hypotenuse",
               {"_hypot _Hypot", "broadcast_hypot", "_hypot_scalar _HypotScalar"});
  define_forms(equal, "1 where equal",
               {"_equal _Equal", "broadcast_equal", "_equal_scalar _EqualScalar"});
  define_forms(
      not_equal, "1 where unequal",
      {"_not_equal _Not_Equal", "broadcast_not_equal", "_not_equal_scalar _NotEqualScalar"});
  define_forms(greater, "1 where the left is greater",
               {"_greater _Greater", "broadcast_greater", "_greater_scalar _GreaterScalar"});
  define_forms(greater_equal, "1 where the left is greater or equal",
               {"_greater_equal _Greater_Equal", "broadcast_greater_equal",
                "_greater_equal_scalar _GreaterEqualScalar"});
  define_forms(less, "1 where the left is less",
               {"_lesser _Lesser", "broadcast_lesser", "_lesser_scalar _LesserScalar"});
  define_forms(less_equal, "1 where the left is less or equal",
               {"_lesser_equal _Lesser_Equal", "broadcast_lesser_equal",
                "_lesser_equal_scalar _LesserEqualScalar"});
  define_forms(logical_and, "1 where both are nonzero",
               {"_logical_and _Logical_And", "broadcast_logical_and",
                "_logical_and_scalar _LogicalAndScalar"});
  define_forms(
      logical_or, "1 where either is nonzero",
      {"_logical_or _Logical_Or", "broadcast_logical_or", "_logical_or_scalar _LogicalOrScalar"});
  define_forms(logical_xor, "1 where just one is nonzero",
               {"_logical_xor _Logical_Xor", "broadcast_logical_xor",
                "_logical_xor_scalar _LogicalXorScalar"});
});

}  // namespace
}  // namespace mxrt::ops
