// A grouped convolution does little arithmetic for its memory. So it runs band by band with the
// layers around it, and the wide images between them never leave the cache.

#include "backend/cpu/conv/bands.h"

#include <cstring>

#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu {
namespace {

/// The bands of one thread should fit in its second-level cache.
constexpr int64_t kBandBytes = int64_t{128} * 1024;
/// Even a small image gains, since it does not pass from one core to another between its layers.
constexpr int64_t kLeastBytesPerThread = int64_t{16} * 1024;
/// Each band reads all of the weights.
constexpr int64_t kMostWeightBytes = int64_t{1200} * 1024;
/// Each thread computes again the lines that it shares with its neighbours.
constexpr int64_t kLeastLinesPerThread = 7;

const ir::Convolution& convolution_of(const Step& step) {
  return std::get<ir::Convolution>(step.primitive());
}

int64_t bytes_of(const View& view) { return view.size() * size_of(view.dtype); }

struct Link {
  std::shared_ptr<const Banded> kernel;
  /// Where its inputs after the first are among the chain's operands.
  int64_t first_operand, operands;
  /// Of its result.
  int64_t height, line_bytes;
  int64_t stride, padding, reach;
  /// Its place in a thread's scratch.
  int64_t offset = 0;
};

class Bands final : public Kernel {
 public:
  Bands(std::span<const Step> steps, std::span<const compiler::Kernels::value_type> kernels)
      : lines_(steps.back().outputs[0].shape[0] * steps.back().outputs[0].shape[2]) {
    method = "bands of lines, with the layers after it";
    int64_t operand = 1;
    for (size_t i = 0; i < steps.size(); ++i) {
      const ir::Window& window = convolution_of(steps[i]).window;
      const Shape& y = steps[i].outputs[0].shape;
      links_.push_back({std::static_pointer_cast<const Banded>(kernels[i]), operand,
                        std::ssize(steps[i].inputs) - 1, y[2], y[1] * y[3] * int64_t{sizeof(float)},
                        window.stride[0], window.padding[0],
                        (window.size[0] - 1) * window.dilation[0] + 1});
      operand += links_.back().operands;
      thread_bytes_ =
          std::max(thread_bytes_, round_up(links_.back().kernel->band_scratch_bytes(), 64));
    }
    int64_t widest = 1;
    for (size_t i = links_.size() - 1, lines = 1; i > 0; --i) {
      lines *= links_[i].stride;
      widest = std::max<int64_t>(widest, lines * links_[i - 1].line_bytes);
    }
    band_ = ceil_div(kBandBytes, widest);
    for (int64_t i = std::ssize(links_) - 1, lines = band_; i > 0; --i) {
      lines = std::min((lines - 1) * links_[i].stride + links_[i].reach, links_[i - 1].height);
      links_[i - 1].offset = thread_bytes_;
      // A kernel may read a vector past the end of a line.
      thread_bytes_ += round_up(lines * links_[i - 1].line_bytes, 64) + 64;
    }
  }

  int64_t scratch_bytes() const override { return threads_ * thread_bytes_; }

  void run(const Launch& launch) const override {
    tally(Tally::kBands);
    const int64_t height = links_.back().height;
    parallel_ranges(lines_, threads_, [&](int64_t begin, int64_t end, int part) {
      Worker worker{&launch, launch.scratch + part * thread_bytes_, {}};
      worker.held.resize(links_.size(), {0, 0});
      while (begin < end) {
        const int64_t stop = std::min({begin + band_, end, round_up(begin + 1, height)});
        compute(worker, links_.size() - 1, {begin, stop - begin}, launch.operands.back());
        begin = stop;
      }
    });
  }

 private:
  struct Worker {
    const Launch* launch;
    std::byte* scratch;
    /// The lines that each link's band has.
    InlineVector<Range> held;
  };

  /// `result` is where the first line of the batch is, or would be.
  void compute(Worker& worker, size_t index, Range lines, std::byte* result) const {
    const Link& link = links_[index];
    const std::span<std::byte* const> all = worker.launch->operands;
    InlineVector<std::byte*> operands{index == 0 ? all[0]
                                                 : provide(worker, index - 1, seen(index, lines))};
    for (std::byte* operand : all.subspan(link.first_operand, link.operands))
      operands.push_back(operand);
    operands.push_back(result);
    link.kernel->run_band({operands, worker.scratch, worker.launch->arguments}, lines);
  }

  /// The lines of the link before that some lines of one image see.
  Range seen(size_t index, Range lines) const {
    const Link& link = links_[index];
    const int64_t height = links_[index - 1].height;
    const int64_t top = lines.first % link.height * link.stride - link.padding;
    const int64_t begin = std::clamp<int64_t>(top, 0, height);
    const int64_t end =
        std::clamp(top + (lines.count - 1) * link.stride + link.reach, begin, height);
    return {lines.first / link.height * height + begin, end - begin};
  }

  /// Moves a link's band on to these lines, and keeps those that it already has.
  std::byte* provide(Worker& worker, size_t index, Range lines) const {
    const int64_t size = links_[index].line_bytes;
    std::byte* band = worker.scratch + links_[index].offset;
    const Range old = std::exchange(worker.held[index], lines);
    const int64_t kept = std::clamp<int64_t>(old.end() - lines.first, 0, lines.count);
    if (kept > 0) std::memmove(band, band + (lines.first - old.first) * size, kept * size);
    std::byte* origin = band - lines.first * size;
    if (kept < lines.count)
      compute(worker, index, {lines.first + kept, lines.count - kept}, origin);
    return origin;
  }

  std::vector<Link> links_;
  /// Of the last result, in all and in a band.
  int64_t lines_, band_ = 1;
  int64_t thread_bytes_ = 0;
  int threads_ = thread_count();
};

}  // namespace

std::unique_ptr<Kernel> make_bands(std::span<const Step> steps,
                                   std::span<const compiler::Kernels::value_type> kernels) {
  int64_t weight_bytes = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (dynamic_cast<const Banded*>(kernels[i].get()) == nullptr || !steps[i].packed_weight ||
        steps[i].outputs[0].rank() != 4 ||
        (i > 0 && bytes_of(steps[i].inputs[0]) < kLeastBytesPerThread * thread_count()))
      return nullptr;
    weight_bytes += bytes_of(steps[i].inputs[1]);
  }
  const auto is_grouped = [](const Step& step) { return convolution_of(step).groups > 1; };
  const Shape& y = steps.back().outputs[0].shape;
  // A layer that narrows the image is better left to a chain that it ends.
  const bool widens = bytes_of(steps[0].outputs[0]) >= bytes_of(steps[0].inputs[0]);
  const bool pays = std::ranges::count_if(steps, is_grouped) == 1 &&
                    (is_grouped(steps[1]) ? widens : is_grouped(steps[0]) && steps.size() == 2) &&
                    weight_bytes <= kMostWeightBytes &&
                    y[0] * y[2] >= kLeastLinesPerThread * thread_count();
  return pays ? std::make_unique<Bands>(steps, kernels) : nullptr;
}

}  // namespace mxrt::cpu
