// Operators that sort.

#include "ir/top_k.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

struct Ordering : Operator {
  std::optional<int64_t> axis = -1;
  bool is_ascend = true;
  DType dtype = DType::kFloat32;

  void declare_axis(Declaration& d) {
    d.attribute("axis", &axis, "The axis to sort along; with None, data is flattened.");
    d.input("data");
  }
  void declare_direction(Declaration& d) {
    d.attribute("is_ascend", &is_ascend, "Put the smallest first.");
  }
  void declare_dtype(Declaration& d) { d.attribute("dtype", &dtype, "The dtype of positions."); }

  Value data(const Call& in) const { return axis ? in[0] : flat(in[0]); }
  int64_t along() const { return axis.value_or(0); }
  Value order(Value x) const { return arg_sort(x, along(), !is_ascend); }
};

struct Sort final : Ordering {
  void declare(Declaration& d) override {
    declare_axis(d);
    declare_direction(d);
    d.outputs(1);
  }
  Values lower(Call& in) const override {
    const Value x = data(in);
    return {take_along(x, order(x), along())};
  }
};

struct Argsort final : Ordering {
  void declare(Declaration& d) override {
    declare_axis(d);
    declare_direction(d);
    declare_dtype(d);
    d.output("output", dtype);
  }
  Values lower(Call& in) const override { return {cast(order(data(in)), dtype)}; }
};

struct TopK final : Ordering {
  int64_t k = 1;
  std::string ret_typ = "indices";

  TopK() { is_ascend = false; }

  void declare(Declaration& d) override {
    declare_axis(d);
    d.attribute("k", &k, "How many to keep; below 1, all.");
    d.attribute("ret_typ", &ret_typ, "What to return.", Need::kOptional, "both|indices|mask|value");
    declare_direction(d);
    declare_dtype(d);
    if (ret_typ == "indices") d.output("output", dtype);
    if (ret_typ == "value" || ret_typ == "both") d.output("output0");
    if (ret_typ == "both") d.output("output1", dtype);
  }
  Values lower(Call& in) const override {
    const Value x = data(in);
    const Value top = k < 1 ? order(x) : ir::arg_top_k(x, along(), k, !is_ascend);
    if (ret_typ == "indices") return {cast(top, dtype)};
    if (ret_typ == "mask") {
      const Value one = constant(in.graph(), 1, x.dtype());
      const Value mask = put_along(full_like(x, 0), top, one, along(), Combine::kReplace);
      return {reshape(mask, in[0].shape())};
    }
    const Value values = take_along(x, top, along());
    return ret_typ == "value" ? Values{values} : Values{values, cast(top, dtype)};
  }
};

const Family kFamily([] {
  define<Sort>("sort", "The elements in order.");
  define<Argsort>("argsort", "The positions that put the elements in order.");
  define<TopK>("topk", "The k largest or smallest elements, or their positions.");
});

}  // namespace
}  // namespace mxrt::ops
