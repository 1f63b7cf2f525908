#include "cudnn/attention_parts.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

namespace stand_in {
namespace {

Tensor matrices(const Descriptor& descriptor, Descriptor::Name name) {
  Tensor tensor = read_tensor(descriptor.child(name));
  require_supported(tensor.array.dims.size() == 4, "only four axes are imitated");
  return tensor;
}

}  // namespace

// Rows past an example's own count are left as NaN, since cuDNN does not promise to write them.
Operation read_matmul(const Descriptor& descriptor) {
  const Tensor a = matrices(descriptor, CUDNN_ATTR_OPERATION_MATMUL_ADESC);
  const Tensor b = matrices(descriptor, CUDNN_ATTR_OPERATION_MATMUL_BDESC);
  const Tensor c = matrices(descriptor, CUDNN_ATTR_OPERATION_MATMUL_CDESC);
  const Dims dims = c.array.dims;
  const int64_t depth = a.array.dims[3];
  require_parameter(a.array.dims == Dims{dims[0], dims[1], dims[2], depth} &&
                        b.array.dims == Dims{dims[0], dims[1], depth, dims[3]},
                    "the matrices do not fit together");
  const bool cuts_depth = descriptor.has(CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC);
  const Tensor rows = matrices(descriptor, CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC);
  const Tensor other =
      matrices(descriptor, cuts_depth ? CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC
                                      : CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC);
  const auto multiply = [=](const std::vector<Numbers>& in) {
    Numbers result(product(dims), std::nan(""));
    for (int64_t matrix = 0; matrix < dims[0] * dims[1]; ++matrix) {
      const auto height = static_cast<int64_t>(in[2][matrix / dims[1]]);
      const auto cut = static_cast<int64_t>(in[3][matrix / dims[1]]);
      require_parameter(
          height > 0 && height <= dims[2] && cut > 0 && cut <= (cuts_depth ? depth : dims[3]),
          "a length is out of range");
      for (int64_t i = matrix * dims[2]; i < matrix * dims[2] + height; ++i) {
        std::fill_n(&result[i * dims[3]], dims[3], 0);
        for (int64_t k = 0; k < (cuts_depth ? cut : depth); ++k) {
          for (int64_t j = 0; j < (cuts_depth ? dims[3] : cut); ++j)
            result[i * dims[3] + j] +=
                in[0][i * depth + k] * in[1][(matrix * depth + k) * dims[3] + j];
        }
      }
    }
    return result;
  };
  return {{a, b, rows, other}, c, 0, false, multiply};
}

Operation read_reduction(const Descriptor& descriptor) {
  const Tensor x = matrices(descriptor, CUDNN_ATTR_OPERATION_REDUCTION_XDESC);
  const Tensor y = matrices(descriptor, CUDNN_ATTR_OPERATION_REDUCTION_YDESC);
  const Dims dims = x.array.dims;
  const auto reducer = descriptor.child(CUDNN_ATTR_OPERATION_REDUCTION_DESC)
                           .one<cudnnReduceTensorOp_t>(CUDNN_ATTR_REDUCTION_OPERATOR);
  require_supported(y.array.dims == Dims{dims[0], dims[1], dims[2], 1} &&
                        (reducer == CUDNN_REDUCE_TENSOR_ADD || reducer == CUDNN_REDUCE_TENSOR_MAX),
                    "only the sums and maxima of rows are imitated");
  const auto reduce = [=](const std::vector<Numbers>& in) {
    Numbers result;
    for (auto row = in[0].begin(); row != in[0].end(); row += dims[3]) {
      result.push_back(reducer == CUDNN_REDUCE_TENSOR_ADD ? std::accumulate(row, row + dims[3], 0.0)
                                                          : *std::max_element(row, row + dims[3]));
    }
    return result;
  };
  return {{x}, y, 0, false, reduce};
}

// A reshape keeps the memory, and reads it with other strides.
Operation read_reshape(const Descriptor& descriptor) {
  const Tensor x = matrices(descriptor, CUDNN_ATTR_OPERATION_RESHAPE_XDESC);
  const Tensor y = matrices(descriptor, CUDNN_ATTR_OPERATION_RESHAPE_YDESC);
  require_parameter(product(x.array.dims) == product(y.array.dims), "the sizes differ");
  const auto reread =
      [from = Array{Float::kDouble, x.array.dims, x.array.strides},
       to = Array{Float::kDouble, y.array.dims, y.array.strides}](const std::vector<Numbers>& in) {
        Numbers memory(std::max(from.span_bytes(), to.span_bytes()) / sizeof(double), std::nan(""));
        from.write(memory.data(), in[0]);
        return to.read(memory.data());
      };
  return {{x}, y, 0, false, reread};
}

// Its numbers are not Philox's, so that nothing can rely on their being the CPU's.
Operation read_rng(const Descriptor& descriptor) {
  const Descriptor& generator = descriptor.child(CUDNN_ATTR_OPERATION_RNG_DESC);
  require_supported(generator.one<cudnnRngDistribution_t>(CUDNN_ATTR_RNG_DISTRIBUTION) ==
                        CUDNN_RNG_DISTRIBUTION_BERNOULLI,
                    "this distribution is not imitated");
  const Tensor y = matrices(descriptor, CUDNN_ATTR_OPERATION_RNG_YDESC);
  const auto draw = [count = product(y.array.dims),
                     chance = generator.one<double>(CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY)](
                        const std::vector<Numbers>& in) {
    std::mt19937_64 bits(std::bit_cast<uint64_t>(in[0][0]) + std::bit_cast<uint64_t>(in[1][0]));
    std::bernoulli_distribution coin(chance);
    Numbers result(count);
    for (double& number : result) number = coin(bits) ? 1 : 0;
    return result;
  };
  return {{matrices(descriptor, CUDNN_ATTR_OPERATION_RNG_SEED),
           matrices(descriptor, CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC)},
          y,
          0,
          false,
          draw};
}

}  // namespace stand_in
