#include "backend/cpu/int8/kernels.h"

#include <dnnl.h>

#include <limits>

#include "backend/cpu/isa.h"
#include "ir/integers.h"
#include "ir/match.h"

namespace mxrt::cpu::int8 {
namespace {

// The operands of a Fused product.
constexpr int kScale = 2;
constexpr int kBias = 3;
constexpr int kResidual = 4;
constexpr int kResidualScale = 5;

Element element_of(DType dtype) {
  if (size_of(dtype) == 1) return dtype == DType::kInt8 ? Element::kInt8 : Element::kUint8;
  return dtype == DType::kInt32 ? Element::kInt32 : Element::kFloat32;
}

}  // namespace

const Routines& routines() {
#ifdef __x86_64__
  const auto has = [](unsigned isa) { return (dnnl_get_effective_cpu_isa() & isa) == isa; };
  if (current_isa() == Isa::kAvx512)
    return has(dnnl_cpu_isa_avx512_core_vnni) ? kAvx512Vnni : kAvx512;
  if (current_isa() == Isa::kAvx2) return has(dnnl_cpu_isa_avx2_vnni) ? kAvxVnni : kAvx2;
#endif
  return kPortable;
}

Epilogue::Epilogue(const Step& step) {
  whole_.stride = step.outputs[0].shape[1];
  whole_.result_type = element_of(step.outputs[0].dtype);
  if (step.inputs.size() > kResidual)
    whole_.residual_type = element_of(step.inputs[kResidual].dtype);
  whole_.high = std::numeric_limits<float>::infinity();
  whole_.low = -whole_.high;
  const auto* fused = std::get_if<ir::Fused>(&std::get<ir::Primitive>(step.work));
  if (fused == nullptr) return;
  using namespace ir::match;  // NOLINT(google-build-using-namespace)
  const ir::Graph& body = *fused->body;
  int last = body.outputs()[0];
  const auto number_at = [&](size_t operand) {
    return static_cast<float>(number_in(body, body[last].operands[operand]).value_or(0));
  };
  const auto peel = [&](ir::Fn fn, float& number) {
    if (!call(fn)(body, last)) return false;
    number = number_at(1);
    last = body[last].operands[0];
    return true;
  };
  if (whole_.result_type == Element::kFloat32) {
    peel(ir::Fn::minimum, whole_.high);
    peel(ir::Fn::maximum, whole_.low);
    return;
  }
  last = body[last].operands[0];
  whole_.high = number_at(2);
  peel(ir::Fn::saturate, whole_.low);
  if (!peel(ir::Fn::multiply, whole_.gelu_factor)) return;
  static_assert(ir::kGeluTerms.size() == kGeluTermCount);
  whole_.gelu_terms = ir::kGeluTerms.data();
  whole_.gelu_reach = ir::kGeluReach;
}

Output Epilogue::output(const Launch& launch, int64_t row, int64_t rows, int64_t column,
                        int64_t columns) const {
  const auto offset = [&](Element type) {
    return (row * whole_.stride + column) * (type >= Element::kInt32 ? 4 : 1);
  };
  Output part = whole_;
  part.rows = rows;
  part.columns = columns;
  part.result = launch.operands.back() + offset(part.result_type);
  if (part.result_type == Element::kInt32) return part;
  part.scale = launch.operand<float>(kScale) + column;
  part.bias = launch.operand<float>(kBias) + column;
  if (part.residual_type == Element::kNone) return part;
  part.residual = launch.operands[kResidual] + offset(part.residual_type);
  part.residual_scale = *launch.operand<float>(kResidualScale);
  return part;
}

compiler::Layouts layouts(const ir::Node& product) {
  using enum compiler::Layout;
  const ir::Primitive& core = ir::core_of(product.primitive);
  const auto* convolution = std::get_if<ir::Convolution>(&core);
  const compiler::Layout pixels = convolution != nullptr ? kChannelsLast : kRowMajor;
  compiler::Layouts all{{pixels, convolution != nullptr ? kRowMajor : kMatrices}, pixels};
  all.operands.resize(product.operands.size(), kRowMajor);
  const auto* fused = std::get_if<ir::Fused>(&product.primitive);
  if (fused == nullptr) return all;
  // A colour image must be copied anyway, to be padded or made unsigned.
  if (convolution != nullptr && (*fused->body)[0].type.shape[1] <= 3) all.operands[0] = kAny;
  if (product.operands.size() <= kResidual) return all;
  all.operands[kResidual] = pixels;
  // The depthwise kernel writes some channels twice.
  if (size_of((*fused->body)[kResidual].type.dtype) == size_of(product.type.dtype) &&
      (convolution == nullptr || convolution->groups == 1))
    all.updated_input = kResidual;
  return all;
}

}  // namespace mxrt::cpu::int8
