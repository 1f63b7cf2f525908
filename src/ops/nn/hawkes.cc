// The likelihood of events under Hawkes processes, one for each mark. The memory of a process
// decays at the rate beta and grows by 1 at its events, and its intensity is
// lda + alpha * beta * memory.

#include "ops/tensor/shared.h"

namespace mxrt::ops {
namespace {

/// Solves h[t] = decay[t] * h[t - 1] + gain[t] along axis 1, doubling the reach in each pass.
Value recurrence(Value decay, Value gain) {
  for (int64_t reach = 1; reach < gain.size(1); reach *= 2) {
    const auto earlier = [&](Value x) {
      return pad(slice_axis(x, 1, 0, x.size(1) - reach), {0, reach, 0}, {0, 0, 0});
    };
    gain = gain + decay * earlier(gain);
    decay = decay * earlier(decay);
  }
  return gain;
}

struct HawkesLikelihood final : Operator {
  void declare(Declaration& d) override {
    for (const char* name : {"lda", "alpha", "beta", "state", "lags"}) d.input(name);
    d.input("marks", kAnyDType);
    d.input("valid_length", kAnyDType);
    d.input("max_time");
    d.output("output");
    d.output("out_state");
  }
  static void check(const Call& in) {
    expect_float("lda", in[0].dtype());
    expect_axes("lda", in[0].shape(), 2);
    expect_axes("lags", in[4].shape(), 2);
    const auto expect = [&](std::string_view name, size_t port, const Shape& shape) {
      expect_shape(name, in[port], shape, "lda ", in[0].shape());
    };
    expect("alpha", 1, {in[0].size(1)});
    expect("beta", 2, {in[0].size(1)});
    expect("state", 3, in[0].shape());
    expect("lags", 4, {in[0].size(0), in[4].size(1)});
    expect("marks", 5, in[4].shape());
    expect("valid_length", 6, {in[0].size(0)});
    expect("max_time", 7, {in[0].size(0)});
  }
  Values lower(Call& in) const override {
    check(in);
    // Everything gets the axes (sequence, event, mark). 1.9.1 differentiates only the parameters.
    const auto real = [&](size_t port) {
      return cast(port < 3 ? in[port] : stop_gradient(in[port]), DType::kFloat64);
    };
    const Value background = expand_dims(real(0), 1);
    const Value alpha = real(1);
    const Value beta = real(2);
    const Value state = expand_dims(real(3), 1);
    const Value horizon = along_axis(real(7), 0, 3);
    const Value marks = expand_dims(cast(in[5], DType::kInt64), 2);
    const Value counted = less(positions(marks, 1), along_axis(cast(in[6], DType::kInt64), 0, 3));
    const Value valid = cast(counted, DType::kFloat64);
    const Value lags = select(valid, expand_dims(real(4), 2), 0);
    const Value events = valid * cast(equal(marks, positions(state, 2)), DType::kFloat64);

    const int64_t count = lags.size(1);
    const Value decay = exp(-beta * lags);
    const Value after =
        recurrence(concat({full_like(state, 0), decay}, 1), concat({state, events}, 1));
    const Value intensity = background + alpha * beta * decay * slice_axis(after, 1, 0, count);
    const Value own = take_along(intensity, marks * counted, 2);
    const Value left = slice_at(after, 1, count) * exp(-beta * (horizon - sum(lags, {1})));
    const Value expected = background * horizon + alpha * (state + sum(events, {1}) - left);
    const Value likelihood = sum(log(select(valid, own, 1)), {1}) - sum(expected, {2});
    return {cast(flat(likelihood), in[0].dtype()),
            cast(stop_gradient(squeeze(left, {1})), in[0].dtype())};
  }
};

const Family kFamily([] {
  define<HawkesLikelihood>("_contrib_hawkesll",
                           "The log-likelihood of marked events under Hawkes processes with "
                           "exponential decay, and the memory of each at max_time.");
});

}  // namespace
}  // namespace mxrt::ops
