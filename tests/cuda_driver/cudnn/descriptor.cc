#include "cudnn/descriptor.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace stand_in {
namespace {

using Type = cudnnBackendDescriptorType_t;

struct Rule {
  Type owner;
  Descriptor::Name name;
  cudnnBackendAttributeType_t element;
  int64_t most = 1;
  Type child = CUDNN_BACKEND_TENSOR_DESCRIPTOR;
};

constexpr int64_t kMany = 64;

#define KIND(kind) CUDNN_BACKEND_##kind##_DESCRIPTOR
#define VALUES(owner, name, element, most) \
  {KIND(owner), CUDNN_ATTR_##owner##_##name, CUDNN_TYPE_##element, most}
#define CHILD(owner, name, child) \
  {KIND(owner), CUDNN_ATTR_##owner##_##name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, KIND(child)}
#define CONVOLUTION_OPERATION(kind, prefix, x, w, y)                                       \
  {KIND(OPERATION_CONVOLUTION_##kind), CUDNN_ATTR_##prefix##_ALPHA, CUDNN_TYPE_FLOAT},     \
      {KIND(OPERATION_CONVOLUTION_##kind), CUDNN_ATTR_##prefix##_BETA, CUDNN_TYPE_FLOAT},  \
      OPERAND(kind, prefix##_CONV_DESC, CONVOLUTION), OPERAND(kind, prefix##_##x, TENSOR), \
      OPERAND(kind, prefix##_##w, TENSOR), OPERAND(kind, prefix##_##y, TENSOR)
#define OPERAND(kind, name, child)                                                          \
  {KIND(OPERATION_CONVOLUTION_##kind), CUDNN_ATTR_##name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, \
   KIND(child)}

// What may be set. Where it says FLOAT, DOUBLE is taken too.
constexpr auto kRules = std::to_array<Rule>({
    VALUES(TENSOR, BYTE_ALIGNMENT, INT64, 1),
    VALUES(TENSOR, DATA_TYPE, DATA_TYPE, 1),
    VALUES(TENSOR, DIMENSIONS, INT64, CUDNN_DIM_MAX),
    VALUES(TENSOR, STRIDES, INT64, CUDNN_DIM_MAX),
    VALUES(TENSOR, UNIQUE_ID, INT64, 1),
    VALUES(TENSOR, IS_VIRTUAL, BOOLEAN, 1),
    VALUES(TENSOR, IS_BY_VALUE, BOOLEAN, 1),
    VALUES(CONVOLUTION, COMP_TYPE, DATA_TYPE, 1),
    VALUES(CONVOLUTION, CONV_MODE, CONVOLUTION_MODE, 1),
    VALUES(CONVOLUTION, SPATIAL_DIMS, INT64, 1),
    VALUES(CONVOLUTION, DILATIONS, INT64, 3),
    VALUES(CONVOLUTION, FILTER_STRIDES, INT64, 3),
    VALUES(CONVOLUTION, PRE_PADDINGS, INT64, 3),
    VALUES(CONVOLUTION, POST_PADDINGS, INT64, 3),
    VALUES(POINTWISE, MODE, POINTWISE_MODE, 1),
    VALUES(POINTWISE, MATH_PREC, DATA_TYPE, 1),
    VALUES(POINTWISE, NAN_PROPAGATION, NAN_PROPOGATION, 1),
    VALUES(POINTWISE, AXIS, INT64, 1),
    VALUES(MATMUL, COMP_TYPE, DATA_TYPE, 1),
    VALUES(REDUCTION, COMP_TYPE, DATA_TYPE, 1),
    VALUES(REDUCTION, OPERATOR, REDUCTION_OPERATOR_TYPE, 1),
    VALUES(RNG, DISTRIBUTION, RNG_DISTRIBUTION, 1),
    VALUES(RNG, BERNOULLI_DIST_PROBABILITY, FLOAT, 1),
    CONVOLUTION_OPERATION(FORWARD, OPERATION_CONVOLUTION_FORWARD, X, W, Y),
    CONVOLUTION_OPERATION(BACKWARD_DATA, OPERATION_CONVOLUTION_BWD_DATA, DX, W, DY),
    CONVOLUTION_OPERATION(BACKWARD_FILTER, OPERATION_CONVOLUTION_BWD_FILTER, X, DW, DY),
    CHILD(OPERATION_POINTWISE, PW_DESCRIPTOR, POINTWISE),
    CHILD(OPERATION_POINTWISE, XDESC, TENSOR),
    CHILD(OPERATION_POINTWISE, BDESC, TENSOR),
    CHILD(OPERATION_POINTWISE, YDESC, TENSOR),
    CHILD(OPERATION_POINTWISE, TDESC, TENSOR),
    VALUES(OPERATION_POINTWISE, ALPHA1, FLOAT, 1),
    VALUES(OPERATION_POINTWISE, ALPHA2, FLOAT, 1),
    CHILD(OPERATION_MATMUL, DESC, MATMUL),
    CHILD(OPERATION_MATMUL, ADESC, TENSOR),
    CHILD(OPERATION_MATMUL, BDESC, TENSOR),
    CHILD(OPERATION_MATMUL, CDESC, TENSOR),
    CHILD(OPERATION_MATMUL, GEMM_M_OVERRIDE_DESC, TENSOR),
    CHILD(OPERATION_MATMUL, GEMM_N_OVERRIDE_DESC, TENSOR),
    CHILD(OPERATION_MATMUL, GEMM_K_OVERRIDE_DESC, TENSOR),
    CHILD(OPERATION_REDUCTION, DESC, REDUCTION),
    CHILD(OPERATION_REDUCTION, XDESC, TENSOR),
    CHILD(OPERATION_REDUCTION, YDESC, TENSOR),
    CHILD(OPERATION_RESHAPE, XDESC, TENSOR),
    CHILD(OPERATION_RESHAPE, YDESC, TENSOR),
    CHILD(OPERATION_RNG, DESC, RNG),
    CHILD(OPERATION_RNG, SEED, TENSOR),
    CHILD(OPERATION_RNG, OFFSET_DESC, TENSOR),
    CHILD(OPERATION_RNG, YDESC, TENSOR),
    VALUES(OPERATIONGRAPH, HANDLE, HANDLE, 1),
    VALUES(OPERATIONGRAPH, OPS, BACKEND_DESCRIPTOR, kMany),
    VALUES(OPERATIONGRAPH, IS_DYNAMIC_SHAPE_ENABLED, BOOLEAN, 1),
    CHILD(KERNEL_CACHE, OPERATION_GRAPH, OPERATIONGRAPH),
    CHILD(EXECUTION_PLAN, KERNEL_CACHE, KERNEL_CACHE),
    VALUES(ENGINEHEUR, MODE, HEUR_MODE, 1),
    CHILD(ENGINEHEUR, OPERATION_GRAPH, OPERATIONGRAPH),
    VALUES(ENGINE, GLOBAL_INDEX, INT64, 1),
    CHILD(ENGINE, OPERATION_GRAPH, OPERATIONGRAPH),
    CHILD(ENGINECFG, ENGINE, ENGINE),
    VALUES(EXECUTION_PLAN, HANDLE, HANDLE, 1),
    CHILD(EXECUTION_PLAN, ENGINE_CONFIG, ENGINECFG),
    VALUES(VARIANT_PACK, UNIQUE_IDS, INT64, kMany),
    VALUES(VARIANT_PACK, DATA_POINTERS, VOID_PTR, kMany),
    VALUES(VARIANT_PACK, WORKSPACE, VOID_PTR, 1),
});

const Rule& rule_for(const Descriptor& descriptor, Descriptor::Name name,
                     cudnnBackendAttributeType_t element, int64_t count) {
  require_parameter(!descriptor.finalized, "the descriptor is already finalized");
  const auto* rule = std::ranges::find(kRules, name, &Rule::name);
  require_parameter(rule != kRules.end() && rule->owner == descriptor.type,
                    "the attribute is not one of this descriptor, or is not imitated");
  require_parameter(rule->element == (element == CUDNN_TYPE_DOUBLE ? CUDNN_TYPE_FLOAT : element),
                    "the attribute is of another type");
  require_parameter(count > 0 && count <= rule->most, "the attribute has too many or no elements");
  return *rule;
}

size_t element_bytes(cudnnBackendAttributeType_t element) {
  switch (element) {
    case CUDNN_TYPE_BOOLEAN:
      return sizeof(bool);
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR:
      return 8;
    default:
      return 4;
  }
}

}  // namespace

void Descriptor::set(Name name, cudnnBackendAttributeType_t element, int64_t count,
                     const void* values) {
  rule_for(*this, name, element, count);
  const auto* bytes = static_cast<const char*>(values);
  attributes_[name] = {element, {bytes, bytes + count * element_bytes(element)}, {}};
}

void Descriptor::set(Name name, Children children) {
  const Rule& rule = rule_for(*this, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(children));
  for (const auto& child : children) {
    require_parameter(child->finalized, "a descriptor is used before it is finalized");
    require_parameter(name == CUDNN_ATTR_OPERATIONGRAPH_OPS || child->type == rule.child,
                      "the attribute takes another kind of descriptor");
  }
  attributes_[name] = {CUDNN_TYPE_BACKEND_DESCRIPTOR, {}, std::move(children)};
}

double Descriptor::scale(Name name, Float data) const {
  const Attribute& found = attribute(name);
  require_parameter((found.element == CUDNN_TYPE_DOUBLE) == (data == Float::kDouble),
                    "alpha and beta are double for double data, and otherwise float");
  return scalar_at(found.bytes.data(), wide_type_for(data));
}

const Descriptor::Attribute& Descriptor::attribute(Name name) const {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) {
    throw Misuse(CUDNN_STATUS_BAD_PARAM, "attribute " + std::to_string(name) + " was not set");
  }
  return found->second;
}

}  // namespace stand_in
