// Attention, a tile of queries at a time. A tile holds its scores for all keys, so memory grows
// linearly with the sequence, and the gradient can compute them again from the inputs alone.

#include "ir/attention.h"

#include <atomic>

#include "backend/cpu/draw.h"
#include "backend/cpu/gemm/sgemm.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/scalar_math.h"

namespace mxrt::cpu {
namespace {

constexpr int64_t kTileRows = 128;

/// Turns the first `seen` scores into probabilities, and the rest into zeros.
void softmax_row(float* row, int64_t seen, int64_t size) {
  float top = -std::numeric_limits<float>::infinity();
#pragma omp simd reduction(max : top)
  for (int64_t j = 0; j < seen; ++j) top = row[j] > top ? row[j] : top;
  for (int64_t j = 0; j < seen; ++j) row[j] = math::exp(row[j] - top);
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t j = 0; j < seen; ++j) total += row[j];
  const float factor = 1 / total;
  for (int64_t j = 0; j < seen; ++j) row[j] *= factor;
  std::fill(row + seen, row + size, 0.F);
}

void add_row(float* row, const float* bias, int64_t size) {
  for (int64_t j = 0; j < size; ++j) row[j] += bias[j];
}

void drop(float* row, const float* draws, int64_t size, float chance, float factor) {
  for (int64_t j = 0; j < size; ++j) row[j] *= draws[j] >= chance ? factor : 0.F;
}

/// Turns the gradient of the probabilities into that of the scores.
void softmax_gradient_row(float* gradient, const float* probabilities, int64_t size) {
  float mean = 0;
#pragma omp simd reduction(+ : mean)
  for (int64_t j = 0; j < size; ++j) mean += gradient[j] * probabilities[j];
  for (int64_t j = 0; j < size; ++j) gradient[j] = probabilities[j] * (gradient[j] - mean);
}

struct Matrix {
  float* data;
  int64_t leading;
  char order = 'N';

  Matrix transposed() const { return {data, leading, 'T'}; }
  float* row(int64_t index) const { return data + index * leading; }
};

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Step& step, const ir::Attention& attention, bool backward)
      : attention_(attention),
        backward_(backward),
        batch_(step.inputs[0].shape[0]),
        queries_(step.inputs[0].shape[1]),
        keys_(step.inputs[1].shape[1]),
        heads_(step.inputs[0].shape[2]),
        depth_(step.inputs[0].shape[3]),
        bias_shape_(ir::has_bias(step.primitive(), step.inputs.size()) ? step.inputs.back().shape
                                                                       : Shape()),
        tile_rows_(std::min(queries_, kTileRows)),
        scale_(static_cast<float>(attention.scale)),
        threads_(threads_for(step.inputs[0].size() * ceil_div(keys_, 4))) {}

  int64_t scratch_bytes() const override {
    return threads_ * floats_per_thread() * int64_t{sizeof(float)};
  }

  void run(const Launch& launch) const override {
    std::atomic<bool> failed = false;
    parallel_items(batch_ * heads_, threads_, [&](int64_t index, int part) {
      float* scratch = reinterpret_cast<float*>(launch.scratch) + part * floats_per_thread();
      if (!run_head(launch, index, scratch)) failed = true;
    });
    require(!failed, "oneDNN could not multiply the matrices of attention");
  }

 private:
  /// Two tiles, and a row of random numbers that may start and end inside a block.
  int64_t floats_per_thread() const {
    return ceil_div((2 * tile_rows_ + 1) * keys_ + 2 * kPerBlock<float>, 16) * 16;
  }

  bool has_bias() const { return !bias_shape_.empty(); }
  size_t input_count() const { return (backward_ ? 5 : 4) + (has_bias() ? 1 : 0); }

  const float* bias_row(const Launch& launch, int64_t index, int64_t query) const {
    const Shape& shape = bias_shape_;
    const int64_t matrix = index / heads_ % shape[0] * shape[1] + index % heads_ % shape[1];
    return launch.operand<float>(input_count() - 1) +
           (matrix * shape[2] + query % shape[2]) * keys_;
  }

  /// `seen`, less the last keys that the bias masks for all these queries.
  int64_t unmasked(const Launch& launch, int64_t index, int64_t first, int64_t rows,
                   int64_t seen) const {
    constexpr float kMasked = -1e30F;
    constexpr float kOrdinary = -1e20F;
    int64_t most = 0;
    for (int64_t i = std::min(rows, bias_shape_[2]) - 1; i >= 0 && most < seen; --i) {
      const float* bias = bias_row(launch, index, first + i);
      int64_t end = seen;
      while (end > 0 && bias[end - 1] <= kMasked) --end;
      // A query that has only masked keys spreads its attention over them.
      most = end > 0 && bias[end - 1] > kOrdinary ? std::max(most, end) : seen;
    }
    return most;
  }

  bool run_head(const Launch& launch, int64_t index, float* scratch) const {
    const int64_t example = index / heads_;
    const int64_t width = heads_ * depth_;
    const auto head_of = [&](float* all, int64_t time) {
      return Matrix{all + example * time * width + index % heads_ * depth_, width};
    };
    const auto cleared = [&](Matrix matrix, int64_t rows) {
      for (int64_t i = 0; i < rows; ++i) std::fill_n(matrix.row(i), depth_, 0.F);
      return matrix;
    };
    bool succeeded = true;
    const auto multiply = [&](Matrix a, Matrix b, Matrix c, std::array<int64_t, 3> sizes,
                              float scale, float kept) {
      succeeded &= sgemm(a.order, b.order, sizes[0], sizes[1], sizes[2], scale, a.data, a.leading,
                         b.data, b.leading, kept, c.data, c.leading);
    };
    const Matrix key = head_of(launch.operand<float>(1), keys_);
    const Matrix value = head_of(launch.operand<float>(2), keys_);
    const int64_t length = std::clamp<int64_t>(launch.operand<int64_t>(3)[example], 0, keys_);
    float* results = launch.operand<float>(input_count());
    Matrix to_key{};
    Matrix to_value{};
    if (backward_) {
      to_key = cleared(head_of(launch.operand<float>(input_count() + 1), keys_), keys_);
      to_value = cleared(head_of(launch.operand<float>(input_count() + 2), keys_), keys_);
    }
    if (length == 0) cleared(head_of(results, queries_), queries_);

    for (int64_t first = 0; length > 0 && first < queries_; first += tile_rows_) {
      const auto tile_of = [&](float* all) {
        return Matrix{head_of(all, queries_).row(first), width};
      };
      const int64_t rows = std::min(tile_rows_, queries_ - first);
      int64_t seen = attention_.causal ? std::min(length, first + rows) : length;
      if (has_bias()) seen = unmasked(launch, index, first, rows, seen);
      const Matrix query = tile_of(launch.operand<float>(0));
      const Matrix probabilities{scratch, seen};
      const Matrix to_scores{scratch + tile_rows_ * keys_, seen};
      multiply(query, key.transposed(), probabilities, {rows, seen, depth_}, scale_, 0);
      if (backward_) {
        multiply(tile_of(launch.operand<float>(4)), value.transposed(), to_scores,
                 {rows, seen, depth_}, 1, 0);
      }
      for (int64_t i = 0; i < rows; ++i) {
        if (has_bias()) add_(probabilities.row(i), bias_row(launch, index, first + i), seen);
        softmax_(probabilities.row(i), attention_.causal ? std::min(seen, first + i + 1) : seen,
                 seen);
        const float* draws = draw_row(launch, (index * queries_ + first + i) * keys_, seen,
                                      scratch + 2 * tile_rows_ * keys_);
        if (backward_) {
          drop_row(to_scores.row(i), draws, seen);
          softmax_gradient_(to_scores.row(i), probabilities.row(i), seen);
        }
        drop_row(probabilities.row(i), draws, seen);
      }
      if (!backward_) {
        multiply(probabilities, value, tile_of(results), {rows, depth_, seen}, 1, 0);
        continue;
      }
      multiply(to_scores, key, tile_of(results), {rows, depth_, seen}, scale_, 0);
      multiply(to_scores.transposed(), query, to_key, {seen, depth_, rows}, scale_, 1);
      multiply(probabilities.transposed(), tile_of(launch.operand<float>(4)), to_value,
               {seen, depth_, rows}, 1, 1);
    }
    return succeeded;
  }

  /// What the decomposition's Random node has from `position` on, or null without dropout.
  const float* draw_row(const Launch& launch, int64_t position, int64_t count, float* room) const {
    if (attention_.dropout == 0) return nullptr;
    compiler::RandomKey key = launch.arguments.random;
    key.offset += attention_.stream;
    draw_(room, key, position / kPerBlock<float>, ceil_div(position + count, kPerBlock<float>));
    return room + position % kPerBlock<float>;
  }

  void drop_row(float* row, const float* draws, int64_t size) const {
    const auto chance = static_cast<float>(attention_.dropout);
    if (draws != nullptr) drop_(row, draws, size, chance, 1 / (1 - chance));
  }

  ir::Attention attention_;
  bool backward_;
  int64_t batch_, queries_, keys_, heads_, depth_;
  /// Empty without a bias.
  Shape bias_shape_;
  int64_t tile_rows_;
  float scale_;
  int threads_;
  decltype(&softmax_row) softmax_ = vectorized<softmax_row>();
  decltype(&softmax_gradient_row) softmax_gradient_ = vectorized<softmax_gradient_row>();
  decltype(&add_row) add_ = vectorized<add_row>();
  decltype(&drop) drop_ = vectorized<drop>();
  decltype(&draw_blocks<float>) draw_ = vectorized<draw_blocks<float>>();
};

}  // namespace

std::unique_ptr<Kernel> make_attention(const Step& step) {
  return std::make_unique<AttentionKernel>(step, ir::attention_of(step.primitive()),
                                           ir::is<ir::AttentionGradient>(step.primitive()));
}

}  // namespace mxrt::cpu
