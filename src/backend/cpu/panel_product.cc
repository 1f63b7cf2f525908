// A matrix times a weight that is packed once, with the epilogue applied in registers.

#include "backend/cpu/kernels.h"
#include "backend/cpu/panel.h"
#include "backend/cpu/parallel.h"

namespace mxrt::cpu {
namespace {

// A block of the left matrix and one panel stay in the second-level cache.
constexpr int64_t kRowBlock = 144;
constexpr int64_t kDepthBlock = 768;

/// The right-hand matrix, as it lies before packing.
struct Weight {
  int64_t depth, columns;
  int64_t row_stride, column_stride;
};

template <class P>
void pack_panels(const Weight& w, const float* from, float* to) {
  const auto pack = [&](int64_t begin, int64_t end, int /*part*/) {
    float* next = to + begin * w.depth * P::kWidth;
    for (int64_t first = begin * P::kWidth; first < end * P::kWidth; first += P::kWidth) {
      for (int64_t k = 0; k < w.depth; ++k) {
        for (int64_t c = first; c < first + P::kWidth; ++c)
          *next++ = c < w.columns ? from[k * w.row_stride + c * w.column_stride] : 0;
      }
    }
  };
  parallel_ranges(ceil_div(w.columns, P::kWidth), threads_for(w.depth * w.columns), pack);
}

/// Some rows times part of one panel. The pointers are to its first row and column.
struct Block {
  Strided left;
  int64_t rows, depth, width;
  const float* panel;
  const float* next_panel;
  const float* bias;
  const float* addend;
  ir::Epilogue activation;
  float* result;
  int64_t stride;
};

template <class P>
void multiply_block(const Block* block) {
  const Block b = *block;
  // Weights come from main memory, so the next panel is fetched a little at a time.
  constexpr int64_t kLine = 16;
  const int64_t lines = std::min<int64_t>(ceil_div(b.depth * P::kWidth, 2 * kLine * b.rows), 4);
  const float* ahead = b.next_panel;
  P::multiply(b.left, b.rows, b.depth, b.panel, [&](int64_t row, int column, const auto& product) {
    for (int64_t i = 0; i < lines; ++i, ahead += kLine) __builtin_prefetch(ahead, 0, 2);
    const int64_t at = row * b.stride + column;
    typename P::Vector total = product;
    if (b.bias != nullptr) total += P::at(b.bias + column);
    if (b.addend != nullptr) total += P::at(b.addend + at);
    P::activate(total, b.activation);
    P::at(b.result + at) = total;
  });
}

/// The last panel may be narrower than the vectors, so it works on padded copies.
template <class P>
void multiply_narrow_block(const Block& block) {
  std::array<float, kRowBlock * P::kWidth> totals{};
  std::array<float, P::kWidth> bias{};
  if (block.bias != nullptr) std::copy_n(block.bias, block.width, bias.data());
  for (int64_t row = 0; block.addend != nullptr && row < block.rows; ++row)
    std::copy_n(block.addend + row * block.stride, block.width, &totals[row * P::kWidth]);
  Block padded = block;
  padded.bias = bias.data();
  padded.addend = padded.result = totals.data();
  padded.stride = P::kWidth;
  vectorized<multiply_block<P>>()(&padded);
  for (int64_t row = 0; row < block.rows; ++row)
    std::copy_n(&totals[row * P::kWidth], block.width, block.result + row * block.stride);
}

template <class P>
class Product final : public Kernel {
 public:
  Product(const Step& step, int64_t rows, Strided left, Weight weight, ir::Epilogue epilogue)
      : rows_(rows),
        left_(left),
        weight_(weight),
        epilogue_(epilogue),
        residual_(step.updated_input),
        packed_(step.packed_weight),
        threads_(threads_for(rows * weight.columns * ceil_div(weight.depth, 8))),
        panels_(ceil_div(weight.columns, P::kWidth)) {}

  int64_t scratch_bytes() const override { return packed_ ? 0 : packed_bytes(); }

  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto pack = [weight = weight_](const Launch& launch) {
      pack_panels<P>(weight, launch.operand<float>(0), launch.operand<float>(1));
    };
    return std::make_shared<compiler::Packing>(
        compiler::Packing{"panels", packed_bytes(), kernel_from(pack)});
  }

  void run(const Launch& launch) const override {
    auto* panels = packed_ ? launch.operand<float>(1) : reinterpret_cast<float*>(launch.scratch);
    if (!packed_) pack_panels<P>(weight_, launch.operand<float>(1), panels);
    // Threads divide the larger operand.
    const bool by_row = rows_ > weight_.columns;
    const int64_t count = by_row ? ceil_div(rows_, P::kRows) : panels_;
    parallel_ranges(count, threads_, [&](int64_t begin, int64_t end, int /*part*/) {
      const int64_t last = by_row ? std::min(end * P::kRows, rows_) : rows_;
      for (int64_t row = by_row ? begin * P::kRows : 0; row < last; row += kRowBlock) {
        for (int64_t k = 0; k < weight_.depth; k += kDepthBlock) {
          for (int64_t panel = by_row ? 0 : begin; panel < (by_row ? panels_ : end); ++panel)
            multiply(launch, panels, row, std::min(kRowBlock, last - row), k, panel);
        }
      }
    });
  }

 private:
  int64_t packed_bytes() const {
    return panels_ * weight_.depth * P::kWidth * int64_t{sizeof(float)};
  }

  void multiply(const Launch& launch, const float* panels, int64_t row, int64_t rows, int64_t k,
                int64_t panel) const {
    const int64_t column = panel * P::kWidth;
    const int64_t at = row * weight_.columns + column;
    const auto part_of = [&](int64_t i) { return panels + (i * weight_.depth + k) * P::kWidth; };
    float* result = reinterpret_cast<float*>(launch.operands.back()) + at;
    const float* residual = residual_ >= 0 ? launch.operand<float>(residual_) + at : nullptr;
    const Block block{{launch.operand<float>(0) + row * left_.row_stride + k * left_.column_stride,
                       left_.row_stride, left_.column_stride},
                      rows,
                      std::min(kDepthBlock, weight_.depth - k),
                      std::min(P::kWidth, weight_.columns - column),
                      part_of(panel),
                      part_of((panel + 1) % panels_),
                      epilogue_.bias && k == 0 ? launch.operand<float>(2) + column : nullptr,
                      k == 0 ? residual : result,
                      k + kDepthBlock >= weight_.depth ? epilogue_ : ir::Epilogue(),
                      result,
                      weight_.columns};
    if (block.width < P::kWidth) return multiply_narrow_block<P>(block);
    multiply_block_(&block);
  }

  int64_t rows_;
  Strided left_;
  Weight weight_;
  ir::Epilogue epilogue_;
  int residual_;
  bool packed_;
  int threads_;
  int64_t panels_;
  void (*multiply_block_)(const Block*) = vectorized<multiply_block<P>>();
};

std::unique_ptr<Kernel> make_product(const Step& step, int64_t rows, Strided left, Weight weight,
                                     ir::Epilogue epilogue) {
  if (current_isa() == Isa::kAvx512)
    return std::make_unique<Product<Panel<16>>>(step, rows, left, weight, epilogue);
  if (current_isa() == Isa::kAvx2)
    return std::make_unique<Product<Panel<8>>>(step, rows, left, weight, epilogue);
  return std::make_unique<Product<Panel<4>>>(step, rows, left, weight, epilogue);
}

}  // namespace

std::unique_ptr<Kernel> try_panel_product(const Step& step, const ir::Primitive& primitive) {
  const View& x = step.inputs[0];
  const View& w = step.inputs[1];
  if (const auto* product = std::get_if<ir::MatMul>(&primitive)) {
    if (x.dtype != DType::kFloat32 || (!step.packed_weight && product->epilogue == ir::Epilogue()))
      return nullptr;
    return make_product(step, x.shape[0], {nullptr, x.strides[0], x.strides[1]},
                        {w.shape[0], w.shape[1], w.strides[0], w.strides[1]}, product->epilogue);
  }
  // A 1x1 convolution of a channels-last image is such a product too. That has been measured
  // against oneDNN's on AVX2 alone, and gains only with a packed weight.
  const auto* c = std::get_if<ir::Convolution>(&primitive);
  if (c == nullptr || current_isa() != Isa::kAvx2 || !step.packed_weight || c->groups != 1 ||
      c->window.size != Ints{1, 1} || c->window.stride != Ints{1, 1} ||
      c->window.padding != Ints{0, 0})
    return nullptr;
  return make_product(step, x.size() / x.shape[1], {nullptr, x.shape[1], 1},
                      {w.shape[1], w.shape[0], 1, w.shape[1]}, c->epilogue);
}

}  // namespace mxrt::cpu
