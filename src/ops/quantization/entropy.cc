// The threshold at which quantizing a histogram loses the least information: Migacz, "8-bit
// inference with TensorRT", 2017.

#include <cmath>

#include "ir/host.h"
#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Running totals over the bins, so that a candidate takes time for its levels and not its bins.
class Histogram {
 public:
  explicit Histogram(std::span<const float> counts) : counts_(counts) {
    for (const double count : counts) {
      require(count >= 0 && std::isfinite(count), "hist must hold counts, but has ", count);
      const Totals& last = totals_.back();
      totals_.push_back({last.count + count, last.filled + (count > 0 ? 1 : 0),
                         last.weighted_log + times_log(count, count)});
    }
    require(totals_.back().count > 0, "hist is empty");
  }

  /// Kullback and Leibler's, from P to Q. P is the bins [begin, end), of which the outermost also
  /// take what lies beyond. Q is those bins as they were, evened out within each level.
  double divergence(int64_t begin, int64_t end, int64_t levels) const {
    // What Q holds where it has nothing but P does.
    constexpr double kTrace = 1e-4;
    const double all = totals_.back().count;
    const double inside = totals_[end].count - totals_[begin].count;
    if (inside == 0) return std::numeric_limits<double>::infinity();
    const int64_t width = (end - begin) / levels;
    double sum = totals_[end].weighted_log - totals_[begin].weighted_log;
    for (int64_t level = 0; level < levels; ++level) {
      const bool is_last = level == levels - 1;
      const Totals& from = totals_[begin + level * width];
      const Totals& to = totals_[is_last ? end : begin + (level + 1) * width];
      const double count = to.count - from.count;
      const double even = count / std::max(to.filled - from.filled, 1.0);
      sum -= times_log(count, even);
      const auto add_outliers = [&](double own, double beyond) {
        sum += times_log(own + beyond, own + beyond) - times_log(own, own) -
               times_log(beyond, count > 0 ? even : kTrace);
      };
      if (level == 0) add_outliers(counts_[begin], totals_[begin].count);
      if (is_last) add_outliers(counts_[end - 1], all - totals_[end].count);
    }
    return sum / all + std::log(inside / all);
  }

 private:
  struct Totals {
    double count, filled, weighted_log;
  };

  static double times_log(double factor, double x) { return factor > 0 ? factor * std::log(x) : 0; }

  std::span<const float> counts_;
  std::vector<Totals> totals_{{0, 0, 0}};
};

struct CalibrateEntropy final : Operator {
  int64_t levels = 255;

  void declare(Declaration& d) override {
    d.attribute("num_quantized_bins", &levels, "The number of levels to quantize to.");
    d.input("hist");
    d.input("hist_edges");
    d.output("threshold", DType::kFloat32);
    d.output("divergence", DType::kFloat32);
  }
  void validate() const override { expect_positive("num_quantized_bins", levels); }
  Values lower(Call& in) const override {
    expect_axes("hist", in[0].shape(), 1);
    const int64_t bins = in[0].size();
    require(bins % 2 == 1 && bins >= std::max<int64_t>(levels, 3), "hist has ", bins,
            " bins, but needs an odd number around zero, and at least num_quantized_bins=", levels);
    expect_shape("hist_edges", in[1], {bins + 1}, "hist ", in[0].shape());
    const auto search = [bins, levels = levels](const HostArrays& given, const HostArrays& out) {
      const Histogram histogram(given[0].as<const float>());
      double least = std::numeric_limits<double>::infinity();
      for (int64_t end = bins / 2 + std::max<int64_t>(levels / 2, 1) + 1; end <= bins; ++end) {
        const double divergence = histogram.divergence(bins - end, end, levels);
        if (divergence >= least) continue;
        least = divergence;
        out[0].as<float>()[0] = given[1].as<const float>()[end];
      }
      out[1].as<float>()[0] = static_cast<float>(least);
    };
    return on_host({cast(in[0], DType::kFloat32), cast(in[1], DType::kFloat32)}, DType::kFloat32,
                   {{1}, {1}}, search);
  }
};

const Family kFamily([] {
  define<CalibrateEntropy>("_contrib_calibrate_entropy",
                           "The threshold at which quantizing a histogram around zero changes its "
                           "distribution least, and that Kullback-Leibler divergence.");
});

}  // namespace
}  // namespace mxrt::ops
