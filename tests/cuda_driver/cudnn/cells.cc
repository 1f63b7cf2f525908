#include "cudnn/cells.h"

#include <algorithm>
#include <cmath>
#include <complex>

namespace stand_in {
namespace {

using Complex = std::complex<double>;

// One unit's next hidden and cell state. `in` holds its products, then its two states. Complex
// numbers give exact derivatives from the same formulas.
std::pair<Complex, Complex> next(const Cells& cells, const std::vector<Complex>& in) {
  const int64_t gates = cells.gates();
  const auto both = [&](int gate) { return in[gate] + in[gates + gate]; };
  const auto sigmoid = [](Complex x) { return 0.5 + 0.5 * std::tanh(0.5 * x); };
  if (cells.mode == CUDNN_LSTM) {
    const Complex c = sigmoid(both(1)) * in.back() + sigmoid(both(0)) * std::tanh(both(2));
    return {sigmoid(both(3)) * std::tanh(c), c};
  }
  if (cells.mode == CUDNN_GRU) {
    const Complex update = sigmoid(both(1));
    return {(1.0 - update) * std::tanh(in[2] + sigmoid(both(0)) * in[5]) + update * in[6], 0};
  }
  if (cells.mode == CUDNN_RNN_TANH) return {std::tanh(both(0)), 0};
  return {both(0).real() > 0 ? both(0) : 0, 0};
}

std::vector<Complex> of_unit(const Numbers& products, int64_t unit, const Numbers& h,
                             const Numbers& c) {
  std::vector<Complex> in;
  for (size_t i = unit; i < products.size(); i += h.size()) in.emplace_back(products[i]);
  in.insert(in.end(), {h[unit], c[unit]});
  return in;
}

}  // namespace

int64_t Cells::gates() const {
  if (mode == CUDNN_LSTM) return 4;
  return mode == CUDNN_GRU ? 3 : 1;
}

int64_t Cells::bias_at(int64_t id) const {
  int64_t offset = 0;
  for (int64_t later = id + 1; later < 2 * gates(); ++later) offset += units * (columns(later) + 1);
  return offset;
}

Unrolled::Unrolled(const Cells& cells, const Numbers& weights, Numbers h, Numbers c)
    : cells_(cells), weights_(&weights), hidden_{std::move(h)}, memory_{std::move(c)} {}

void Unrolled::advance(const Numbers& x) {
  Numbers& products = products_.emplace_back();
  for (int64_t id = 0; id < 2 * cells_.gates(); ++id) {
    const Numbers& source = id < cells_.gates() ? x : hidden();
    const double* matrix = weights_->data() + cells_.matrix_at(id);
    for (int64_t unit = 0; unit < cells_.units; ++unit) {
      double total = (*weights_)[cells_.bias_at(id) + unit];
      for (const double element : source) total += element * *matrix++;
      products.push_back(total);
    }
  }
  Numbers h;
  Numbers c;
  for (int64_t unit = 0; unit < cells_.units; ++unit) {
    const auto [new_h, new_c] = next(cells_, of_unit(products, unit, hidden(), memory()));
    h.push_back(new_h.real());
    c.push_back(new_c.real());
  }
  hidden_.push_back(h);
  memory_.push_back(c);
}

Numbers Unrolled::retreat(Numbers& dh, Numbers& dc, Numbers& dx) {
  constexpr double kStep = 1e-30;
  const int64_t units = cells_.units;
  const int64_t ids = 2 * cells_.gates();
  hidden_.pop_back();
  memory_.pop_back();
  Numbers slopes((ids + 2) * units);
  for (int64_t unit = 0; unit < units; ++unit) {
    for (int64_t i = 0; i < ids + 2; ++i) {
      std::vector<Complex> in = of_unit(products_.back(), unit, hidden(), memory());
      in[i] += Complex(0, kStep);
      const auto [h, c] = next(cells_, in);
      slopes[i * units + unit] = (dh[unit] * h.imag() + dc[unit] * c.imag()) / kStep;
    }
  }
  products_.pop_back();
  std::copy_n(slopes.begin() + ids * units, units, dh.begin());
  std::copy_n(slopes.end() - units, units, dc.begin());
  slopes.resize(ids * units);
  dx.assign(cells_.inputs, 0);
  for (int64_t id = 0; id < ids; ++id) {
    const double* matrix = weights_->data() + cells_.matrix_at(id);
    for (int64_t unit = 0; unit < units; ++unit) {
      for (double& total : id < cells_.gates() ? dx : dh)
        total += slopes[id * units + unit] * *matrix++;
    }
  }
  return slopes;
}

}  // namespace stand_in
