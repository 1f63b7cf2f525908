// cuDNN matches these graphs against fixed patterns, so equivalent arithmetic will not do.

#include "backend/cuda/cudnn/attention_graph.h"

namespace mxrt::cuda {
namespace {

/// Its axes are (batch, heads, rows, columns).
struct Tensor {
  Descriptor descriptor;
  Shape shape;
  Ints strides;
};

Shape flipped(Shape axes) {
  std::swap(axes[2], axes[3]);
  return axes;
}

class Writer {
 public:
  explicit Writer(const AttentionProblem& problem)
      : problem_(problem),
        half_(cudnn_type(problem.dtype)),
        scores_{problem.batch, problem.heads, problem.queries, problem.keys},
        rows_{problem.batch, problem.heads, problem.queries, 1},
        query_lengths_(stored(Slot::kQueryLengths, {problem.batch, 1, 1, 1}, CUDNN_DATA_INT32)),
        key_lengths_(stored(Slot::kKeyLengths, {problem.batch, 1, 1, 1}, CUDNN_DATA_INT32)),
        query_(sequence(Slot::kQuery, problem.queries)),
        flipped_key_(sequence(Slot::kKey, problem.keys, true)),
        result_(sequence(Slot::kResult, problem.queries)),
        statistics_(stored(Slot::kStatistics, rows_, CUDNN_DATA_FLOAT)),
        scale_(number(Slot::kScale)) {}

  AttentionGraph write() && {
    problem_.backward ? write_backward() : write_forward();
    return std::move(graph_);
  }

 private:
  void write_forward() {
    const Tensor scores = without_future(padded_scores());
    const Tensor top = over_columns(CUDNN_REDUCE_TENSOR_MAX, scores);
    const Tensor weights = apply(CUDNN_POINTWISE_EXP, {apply(CUDNN_POINTWISE_SUB, {scores, top})});
    const Tensor total = over_columns(CUDNN_REDUCE_TENSOR_ADD, weights);
    apply(CUDNN_POINTWISE_ADD, {top, apply(CUDNN_POINTWISE_LOG, {total})}, statistics_);
    const Tensor probabilities = passing(scores_, half_);
    if (problem_.dropout > 0) {
      const Tensor all = apply(CUDNN_POINTWISE_DIV, {weights, total});
      apply(CUDNN_POINTWISE_MUL, {times(all, choices()), number(Slot::kKeptFactor)}, probabilities);
    } else {
      apply(CUDNN_POINTWISE_DIV, {weights, total}, probabilities);
    }
    product(probabilities, sequence(Slot::kValue, problem_.keys), result_, Sum::kOverKeys);
  }

  void write_backward() {
    const bool drops = problem_.dropout > 0;
    const std::optional<Tensor> kept = drops ? std::optional(choices()) : std::nullopt;
    const std::optional<Tensor> factor =
        drops ? std::optional(number(Slot::kKeptFactor)) : std::nullopt;
    const auto times_any = [&](const Tensor& x, const std::optional<Tensor>& other) {
      return other ? times(x, *other) : x;
    };
    const Tensor gradient = sequence(Slot::kGradient, problem_.queries);
    const Tensor row_sums = apply(
        CUDNN_POINTWISE_MUL,
        {over_columns(CUDNN_REDUCE_TENSOR_ADD, times(gradient, result_)), number(Slot::kKeptRate)},
        stored(Slot::kRowSums, rows_, CUDNN_DATA_FLOAT));
    const Tensor probabilities =
        apply(CUDNN_POINTWISE_EXP,
              {without_future(apply(CUDNN_POINTWISE_SUB, {padded_scores(), statistics_}))});
    product(transposed(times_any(times_any(probabilities, kept), factor), half_), gradient,
            sequence(Slot::kToValue, problem_.keys), Sum::kOverQueries);

    const Tensor to_probabilities = product(gradient, sequence(Slot::kValue, problem_.keys, true),
                                            passing(scores_), Sum::kOverDepth);
    const Tensor centered =
        apply(CUDNN_POINTWISE_SUB, {times_any(to_probabilities, kept), row_sums});
    const Tensor to_scores = times(times_any(times(centered, probabilities), factor), scale_);
    product(transposed(to_scores, half_), query_, sequence(Slot::kToKey, problem_.keys),
            Sum::kOverQueries);
    const Tensor key = transposed(flipped_key_, CUDNN_DATA_FLOAT);
    const Tensor to_query = sequence(Slot::kToQuery, problem_.queries);
    if (problem_.deterministic) {
      // With no sums to add into, cuDNN keeps the gradient of the scores in its workspace.
      product(to_scores, key, to_query, Sum::kOverKeys);
      return;
    }
    const Tensor query_sums = stored(Slot::kQuerySums, query_.shape, CUDNN_DATA_FLOAT);
    apply(CUDNN_POINTWISE_IDENTITY, {product(to_scores, key, query_sums, Sum::kOverKeys)},
          to_query);
  }

  Tensor padded_scores() {
    Tensor scores = times(product(query_, flipped_key_, passing(scores_), Sum::kOverDepth), scale_);
    if (!problem_.bias.empty())
      scores = apply(CUDNN_POINTWISE_ADD, {scores, stored(Slot::kBias, problem_.bias, half_)});
    const Tensor row = positions(scores, 2);
    const Tensor column = positions(scores, 3);
    const Tensor seen =
        test(CUDNN_POINTWISE_LOGICAL_AND, test(CUDNN_POINTWISE_CMP_LT, row, query_lengths_),
             test(CUDNN_POINTWISE_CMP_LT, column, key_lengths_));
    return apply(CUDNN_POINTWISE_BINARY_SELECT, {scores, number(Slot::kPaddingScore), seen});
  }

  Tensor without_future(const Tensor& scores) {
    if (!problem_.causal) return scores;
    const Tensor row = positions(scores, 2);
    const Tensor seen = test(CUDNN_POINTWISE_CMP_GE, row, positions(scores, 3));
    return apply(CUDNN_POINTWISE_BINARY_SELECT, {scores, number(Slot::kFutureScore), seen});
  }

  // Tensors

  int64_t id_of(Slot slot) {
    graph_.slots.push_back(slot);
    return std::ssize(graph_.slots);
  }
  static Tensor tensor(int64_t id, const Shape& shape, const Ints& strides, cudnnDataType_t type,
                       Storage storage) {
    return {strided_tensor(id, shape, strides, type, storage), shape, strides};
  }
  Tensor stored(Slot slot, const Shape& shape, cudnnDataType_t type,
                Storage storage = Storage::kDevice) {
    return tensor(id_of(slot), shape, row_major_strides(shape), type, storage);
  }
  Tensor number(Slot slot) { return stored(slot, {1, 1, 1, 1}, CUDNN_DATA_FLOAT, Storage::kHost); }
  Tensor sequence(Slot slot, int64_t time, bool flip = false) {
    const int64_t width = problem_.heads * problem_.depth;
    const Shape shape{problem_.batch, problem_.heads, time, problem_.depth};
    const Ints strides{time * width, problem_.depth, width, 1};
    return tensor(id_of(slot), flip ? flipped(shape) : shape, flip ? flipped(strides) : strides,
                  half_, Storage::kDevice);
  }
  Tensor passing(const Shape& shape, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    return tensor(++latest_id_, shape, row_major_strides(shape), type, Storage::kNone);
  }

  // Operations

  Descriptor& add(cudnnBackendDescriptorType_t type) {
    return graph_.operations.emplace_back(type);
  }

  Tensor pointwise(Descriptor function, cudnnPointwiseMode_t mode, cudnnDataType_t precision,
                   const std::vector<Tensor>& inputs, const Tensor& output) {
    function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
        .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, precision);
    Descriptor& operation = add(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finalize())
        .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output.descriptor);
    constexpr std::array kInputs{CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                                 CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                 CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
    for (size_t i = 0; i < inputs.size(); ++i) operation.set(kInputs.at(i), inputs[i].descriptor);
    return output;
  }
  Tensor apply(cudnnPointwiseMode_t mode, const std::vector<Tensor>& inputs,
               const std::optional<Tensor>& output = std::nullopt) {
    return pointwise(Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), mode, CUDNN_DATA_FLOAT, inputs,
                     output ? *output : passing(inputs[0].shape));
  }
  Tensor times(const Tensor& a, const Tensor& b) { return apply(CUDNN_POINTWISE_MUL, {a, b}); }
  Tensor test(cudnnPointwiseMode_t mode, const Tensor& a, const Tensor& b) {
    return pointwise(Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR), mode, CUDNN_DATA_BOOLEAN,
                     {a, b}, passing(a.shape, CUDNN_DATA_BOOLEAN));
  }
  Tensor positions(const Tensor& x, int64_t axis) {
    return pointwise(
        Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR).set(CUDNN_ATTR_POINTWISE_AXIS, Ints{axis}),
        CUDNN_POINTWISE_GEN_INDEX, CUDNN_DATA_INT32, {x}, passing(x.shape, CUDNN_DATA_INT32));
  }

  Tensor over_columns(cudnnReduceTensorOp_t reducer, const Tensor& x) {
    Descriptor reduction(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
    reduction.set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, reducer)
        .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    Tensor y = passing(rows_);
    add(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction.finalize())
        .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x.descriptor)
        .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, y.descriptor);
    return y;
  }

  Tensor transposed(const Tensor& x, cudnnDataType_t type) {
    Tensor y = tensor(++latest_id_, flipped(x.shape), flipped(x.strides), type, Storage::kNone);
    add(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x.descriptor)
        .set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, y.descriptor);
    return y;
  }

  enum class Sum : uint8_t { kOverDepth, kOverKeys, kOverQueries };

  /// The lengths cut short whichever of its three sizes count queries and keys.
  Tensor product(const Tensor& a, const Tensor& b, const Tensor& c, Sum sum) {
    Descriptor settings(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
    settings.set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    const bool rows_are_keys = sum == Sum::kOverQueries;
    add(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_MATMUL_DESC, settings.finalize())
        .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a.descriptor)
        .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b.descriptor)
        .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, c.descriptor)
        .set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC,
             (rows_are_keys ? key_lengths_ : query_lengths_).descriptor)
        .set(sum == Sum::kOverDepth ? CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC
                                    : CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC,
             (rows_are_keys ? query_lengths_ : key_lengths_).descriptor);
    return c;
  }

  /// 1 for each probability that is kept, and otherwise 0.
  Tensor choices() {
    Descriptor generator(CUDNN_BACKEND_RNG_DESCRIPTOR);
    generator
        .set(CUDNN_ATTR_RNG_DISTRIBUTION, CUDNN_TYPE_RNG_DISTRIBUTION,
             CUDNN_RNG_DISTRIBUTION_BERNOULLI)
        .set(CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY, CUDNN_TYPE_DOUBLE, 1 - problem_.dropout);
    const Tensor seed = stored(Slot::kSeed, {1, 1, 1, 1}, CUDNN_DATA_INT64);
    const Tensor offset = stored(Slot::kOffset, {1, 1, 1, 1}, CUDNN_DATA_INT64);
    Tensor y = passing(scores_);
    add(CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_RNG_DESC, generator.finalize())
        .set(CUDNN_ATTR_OPERATION_RNG_SEED, seed.descriptor)
        .set(CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC, offset.descriptor)
        .set(CUDNN_ATTR_OPERATION_RNG_YDESC, y.descriptor);
    return y;
  }

  AttentionProblem problem_;
  AttentionGraph graph_;
  int64_t latest_id_ = static_cast<int64_t>(Slot::kCount);
  cudnnDataType_t half_;
  Shape scores_, rows_;
  Tensor query_lengths_, key_lengths_, query_, flipped_key_, result_, statistics_, scale_;
};

}  // namespace

AttentionGraph describe_attention(const AttentionProblem& problem) {
  return Writer(problem).write();
}

}  // namespace mxrt::cuda
