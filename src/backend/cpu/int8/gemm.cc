// Matrix products and convolutions, as windows of an image times panels of packed weights.

#include <cstring>
#include <ranges>

#include "backend/cpu/int8/image.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu::int8 {
namespace {

constexpr int64_t kCacheLine = 64;

/// A weight in panels. Each is some columns of one group, for all of a window.
class Panels {
 public:
  struct Panel {
    int64_t group, first_column, columns;
    int64_t offset, bytes;
  };

  Panels(const Step& step, const Image& image, const Routines& routines)
      : lanes_(routines.lanes), step_depth_(routines.step_depth), shift_(image.shift()) {
    const View& weight = step.inputs[1];
    const auto* convolution = std::get_if<ir::Convolution>(&step.primitive());
    const int64_t groups = convolution != nullptr ? convolution->groups : 1;
    const int64_t channels = step.inputs[0].shape[1] / groups;
    const int64_t taps = convolution != nullptr ? element_count(convolution->window.size) : 1;
    const int64_t channel_stride = convolution != nullptr ? taps : weight.strides[0];
    column_stride_ = convolution != nullptr ? channels * taps : weight.strides[1];
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t c = 0; c < channels; ++c) sources_.push_back(c * channel_stride + tap);
      if ((tap + 1) % image.taps_per_run() == 0)
        sources_.resize(round_up(std::ssize(sources_), step_depth_), -1);
    }
    // Panels of equal width keep the multipliers busier than full ones and a scrap.
    const int64_t columns = step.outputs[0].shape[1] / groups;
    const int64_t vectors = ceil_div(columns, lanes_);
    const int64_t count = ceil_div(vectors, routines.panel_vectors);
    for (int64_t i = 0; i < groups * count; ++i) {
      const int64_t begin = vectors * (i % count) / count * lanes_;
      const int64_t end = vectors * (i % count + 1) / count * lanes_;
      all_.push_back({i / count, i / count * columns + begin, std::min(end, columns) - begin,
                      bytes_, (end - begin) * (4 + std::ssize(sources_))});
      bytes_ += all_.back().bytes;
    }
    name_ = join_text("int8 panels ", groups, " ", image.taps_per_run(), " ", shift_);
  }

  const std::string& name() const { return name_; }
  int64_t count() const { return std::ssize(all_); }
  const Panel& operator[](int64_t index) const { return all_[index]; }
  int64_t bytes() const { return bytes_; }
  int64_t steps() const { return std::ssize(sources_) / step_depth_; }

  void pack(const int8_t* weight, int8_t* packed) const {
    parallel_items(count(), threads_for(bytes_), [&](int64_t index, int /*part*/) {
      step_depth_ == 4 ? pack_panel<4>(all_[index], weight, packed + all_[index].offset)
                       : pack_panel<2>(all_[index], weight, packed + all_[index].offset);
    });
  }

 private:
  template <int kDepth>
  void pack_panel(const Panel& panel, const int8_t* weight, int8_t* to) const {
    const int64_t width = round_up(panel.columns, lanes_);
    const int64_t stride = column_stride_;
    weight += panel.first_column * stride;
    std::fill_n(to, panel.bytes, 0);
    int8_t* step = to + 4 * width;
    for (size_t k = 0; k < sources_.size(); k += kDepth, step += kDepth * width) {
      const int64_t* source = &sources_[k];
      if (std::ranges::equal(std::span(source, kDepth),
                             std::views::iota(*source, *source + kDepth))) {
        for (int64_t j = 0, end = panel.columns, first = *source; j < end; ++j)
          std::memcpy(step + kDepth * j, weight + j * stride + first, kDepth);
        continue;
      }
      for (int64_t i = 0; i < kDepth && source[i] >= 0; ++i) {
        for (int64_t j = 0, end = panel.columns, first = source[i]; j < end; ++j)
          step[kDepth * j + i] = weight[j * stride + first];
      }
    }
    if (shift_ == 0) return;
    // The sums start below zero by what the shift of the image adds to them.
    std::vector<int32_t> totals(kDepth * width);
    for (const int8_t* done = to + 4 * width; done != step; done += kDepth * width) {
      for (int64_t i = 0; i < kDepth * width; ++i) totals[i] += done[i];
    }
    for (int64_t i = 0; i < kDepth * width; ++i)
      reinterpret_cast<int32_t*>(to)[i / kDepth] -= shift_ * totals[i];
  }

  int64_t lanes_, step_depth_;
  int shift_;
  int64_t column_stride_;
  /// For each element of a window, its place among a column's weights. -1 fills a run's last step.
  std::vector<int64_t> sources_;
  std::vector<Panel> all_;
  int64_t bytes_ = 0;
  std::string name_;
};

class Gemm final : public Kernel {
 public:
  explicit Gemm(const Step& step)
      : routines_(&routines()),
        epilogue_(step),
        image_(step, routines_->step_depth),
        panels_(std::make_shared<Panels>(step, image_, *routines_)),
        rows_(step.outputs[0].size() / step.outputs[0].shape[1]),
        packed_(step.packed_weight),
        threads_(threads_for(std::max<int64_t>(rows_, 4) * panels_->bytes() / 64)),
        // Threads divide the weight only if it outweighs the input and the result.
        by_row_(step.inputs[0].size() + step.outputs[0].size() > panels_->bytes() ||
                panels_->count() < threads_) {
    // A block of the image stays in the second-level cache while the panels pass.
    constexpr int64_t kBlockBytes = int64_t{384} * 1024;
    const int64_t row_bytes = ceil_div(step.inputs[0].size() * 4 / routines_->step_depth, rows_);
    const int64_t most = std::clamp<int64_t>(kBlockBytes / row_bytes, kTile, kMostRows) / kTile;
    tiles_ = ceil_div(rows_, kTile);
    blocks_ = std::min(round_up(ceil_div(tiles_, most), by_row_ ? threads_ : 1), tiles_);
    // An item of work is long enough to repay taking it.
    constexpr int64_t kLeastWork = int64_t{1} << 20;
    panels_per_item_ = std::clamp<int64_t>(kLeastWork / (rows_ / blocks_ * (*panels_)[0].bytes), 1,
                                           ceil_div(panels_->count(), by_row_ ? 1 : threads_));
  }

  int64_t scratch_bytes() const override { return copy_bytes() + (packed_ ? 0 : panels_->bytes()); }

  std::shared_ptr<const compiler::Packing> packing() const override {
    const auto pack = [panels = panels_](const Launch& launch) {
      panels->pack(launch.operand<int8_t>(0), launch.operand<int8_t>(1));
    };
    return std::make_shared<compiler::Packing>(
        compiler::Packing{panels_->name(), panels_->bytes(), kernel_from(pack)});
  }

  void run(const Launch& launch) const override {
    tally(Tally::kInt8Gemm);
    auto* packed =
        reinterpret_cast<int8_t*>(packed_ ? launch.operands[1] : launch.scratch + copy_bytes());
    if (!packed_) panels_->pack(launch.operand<int8_t>(1), packed);
    const uint8_t* image = image_.prepare(launch.operand<uint8_t>(0),
                                          reinterpret_cast<uint8_t*>(launch.scratch), threads_);
    const int64_t sets = ceil_div(panels_->count(), panels_per_item_);
    parallel_items(blocks_ * sets, threads_, [&](int64_t item, int /*part*/) {
      multiply_block(launch, image, packed, by_row_ ? item / sets : item % blocks_,
                     (by_row_ ? item % sets : item / blocks_) * panels_per_item_);
    });
  }

 private:
  /// A block has whole tiles of registers.
  static constexpr int64_t kTile = 6;
  static constexpr int64_t kMostRows = 216;

  int64_t copy_bytes() const { return round_up(image_.copy_bytes(), kCacheLine); }

  void multiply_block(const Launch& launch, const uint8_t* image, const int8_t* packed,
                      int64_t block, int64_t first_panel) const {
    const Panels& panels = *panels_;
    const int64_t row = tiles_ * block / blocks_ * kTile;
    const int64_t rows = std::min(tiles_ * (block + 1) / blocks_ * kTile, rows_) - row;
    std::array<int64_t, kMostRows> windows;  // NOLINT(*-member-init)
    image_.locate(row, rows, windows.data());
    const int64_t runs = std::ssize(image_.runs());
    for (int64_t i = first_panel; i < std::min(first_panel + panels_per_item_, panels.count());
         ++i) {
      const Panels::Panel& next = panels[(i + 1) % panels.count()];
      routines_->multiply(
          {image + image_.group_offset(panels[i].group), windows.data(), image_.runs().begin(),
           runs, panels.steps() / runs, packed + panels[i].offset, packed + next.offset,
           next.bytes},
          epilogue_.output(launch, row, rows, panels[i].first_column, panels[i].columns));
    }
  }

  const Routines* routines_;
  Epilogue epilogue_;
  Image image_;
  std::shared_ptr<const Panels> panels_;
  int64_t rows_;
  bool packed_;
  int threads_;
  bool by_row_;
  int64_t tiles_, blocks_, panels_per_item_;
};

}  // namespace

std::unique_ptr<Kernel> make_gemm(const Step& step) { return std::make_unique<Gemm>(step); }

}  // namespace mxrt::cpu::int8
