#include "runtime/call/compute.h"

#include <array>

#include "base/key.h"
#include "runtime/call/invoke.h"
#include "runtime/call/state.h"

namespace mxrt {
namespace {

using Build = std::function<ir::Value(const ir::Values&)>;

class Computation final : public ir::Function {
 public:
  Computation(std::string_view name, const Ints& sizes, const Build& build)
      : name_(name), build_(&build) {
    append_key(key_, int64_t{0});  // no operator's key starts so
    append_key(key_, sizes);
    key_ += name;
  }

  ir::Values build(ir::Call& call) const override {
    return {blamed([&] { return (*build_)(call.inputs()); })};
  }
  std::string name() const override { return std::string(name_); }

 private:
  std::string_view name_;
  const Build* build_;
};

}  // namespace

NDArray compute(std::string_view name, const std::vector<NDArray>& inputs, const Ints& sizes,
                const Build& build, NDArray out) {
  const Unrecorded unrecorded;
  const std::array targets{&out};
  return invoke_plan(Computation(name, sizes, build), pointers_to(inputs),
                     {.out = std::span(targets).first(out ? 1 : 0)})[0];
}

NDArray upload(const Ints& numbers, Context context) {
  NDArray array({{std::ssize(numbers)}, DType::kInt64}, context);
  if (!numbers.empty()) array.copy_from_host(numbers.data());
  return array;
}

Ints download_integers(const NDArray& array) {
  Ints numbers(array.type().size());
  if (numbers.empty()) return numbers;
  compute("reading indices", {array}, {}, [](const ir::Values& in) {
    return cast(in[0], DType::kInt64);
  }).copy_to_host(numbers.data());
  return numbers;
}

Ints nonzero_rows(const NDArray& array) {
  if (array.type().size() == 0) return {};
  std::vector<uint8_t> flags(array.shape().at(0));
  compute("finding zeros", {array}, {}, [](const ir::Values& in) {
    const ir::Value rows = reshape(in[0], {in[0].size(0), in[0].size() / in[0].size(0)});
    return cast(reduce(ir::Reducer::kMax, not_equal(rows, 0), {1}), DType::kUint8);
  }).copy_to_host(flags.data());
  Ints rows;
  for (int64_t row = 0; row < std::ssize(flags); ++row) {
    if (flags[row] != 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace mxrt
