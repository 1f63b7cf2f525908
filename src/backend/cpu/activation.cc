#include "backend/cpu/activation.h"

#include "backend/cpu/parallel.h"
#include "ir/match.h"

namespace mxrt::cpu {

using ir::match::number_in;

int Activation::claim(const ir::Graph& offer) {
  const int first = PostOps::claim(offer, PostOps::UpTo::kCappedRelu);
  const auto is_known = [&](int id) {
    return id == first || number_in(offer, id) ||
           (id > first && ir::is<ir::Elementwise>(offer[id].primitive));
  };
  int last = first;
  for (int id = first + 1, count = 0; id < offer.size(); ++id) {
    if (!ir::is<ir::Elementwise>(offer[id].primitive)) continue;
    if (!std::ranges::all_of(offer[id].operands, is_known) || ++count > kMostInstructions) break;
    last = id;
  }
  return last;
}

Activation::Activation(const Step& step) {
  const auto* fused = std::get_if<ir::Fused>(&std::get<ir::Primitive>(step.work));
  if (fused == nullptr) return;
  const ir::Graph& body = *fused->body;
  std::vector<int> places(body.size());
  for (int id = PostOps::claim(body, PostOps::UpTo::kCappedRelu) + 1; id < body.size(); ++id) {
    const auto* elementwise = std::get_if<ir::Elementwise>(&body[id].primitive);
    if (elementwise == nullptr) continue;
    Instruction next{elementwise_function(elementwise->fn, DType::kFloat32), {}};
    std::ranges::transform(body[id].operands, next.operands.begin(), [&](int operand) {
      const std::optional<double> number = number_in(body, operand);
      if (!number) return places[operand];
      constants_.resize(constants_.size() + kTile, static_cast<float>(*number));
      return -static_cast<int>(std::ssize(constants_) / kTile);
    });
    program_.push_back(next);
    places[id] = static_cast<int>(program_.size());
  }
}

void Activation::apply(float* values, int64_t count) const {
  alignas(64) std::array<float, kMostInstructions * kTile> results;  // NOLINT(*-member-init)
  for (; !program_.empty() && count > 0; count -= kTile, values += kTile) {
    const auto tile = [&](int operand) -> const float* {
      if (operand < 0) return &constants_[~operand * kTile];
      return operand == 0 ? values : &results[(operand - 1) * kTile];
    };
    for (int64_t i = 0; i < std::ssize(program_); ++i) {
      const auto& [function, operands] = program_[i];
      function(i + 1 < std::ssize(program_) ? &results[i * kTile] : values, tile(operands[0]),
               tile(operands[1]), tile(operands[2]), std::min(count, kTile));
    }
  }
}

void Activation::apply_afterwards(float* values, int64_t count) const {
  if (program_.empty()) return;
  parallel_ranges(
      count, threads_for(count * std::ssize(program_)),
      [&](int64_t begin, int64_t end, int /*part*/) { apply(values + begin, end - begin); });
}

}  // namespace mxrt::cpu
