#include "runtime/call/compute.h"
#include "runtime/call/invoke.h"
#include "runtime/procedures/procedure.h"
#include "runtime/sparse/array.h"

namespace mxrt {
namespace {

struct BooleanMask final : Procedure {
  int64_t axis = 0;

  void declare(ops::Declaration& d) override {
    d.attribute("axis", &axis, "The axis to choose along.");
    d.input("data");
    d.input("index", {.typing = ops::Typing::kFree});
  }
  std::vector<NDArray> run(const std::vector<NDArray>& in, Context context) const override {
    const Shape& data = in[0].shape();
    const Shape needed{data[normalize_axis(axis, std::ssize(data))]};
    require(in[1].shape() == needed, "index has shape ", in[1].shape(), ", but axis ", axis,
            " of data ", data, " needs ", needed, ".");
    const Ints chosen = nonzero_rows(sparse::converted(in[1], StorageType::kDense));
    return invoke("take", {in[0], upload(chosen, context)}, {{"axis", axis}});
  }
  void complete_shapes(ops::PartialShapes& shapes) const override {
    if (ops::PartialShape shape = shapes.inputs[0]) {
      int64_t& size = (*shape)[normalize_axis(axis, std::ssize(*shape))];
      ops::merge(shapes.inputs[1], Shape{size});
      size = ops::kUnknown;
      ops::merge(shapes.outputs[0], shape);
    }
  }
};

const ops::Family kFamily([] {
  ops::define<BooleanMask>("_contrib_boolean_mask", "The rows of data where index is not zero.");
});

}  // namespace
}  // namespace mxrt
