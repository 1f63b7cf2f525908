#include "runtime/call/random.h"

#include <map>
#include <random>
#include <utility>

#include "base/fork.h"

namespace mxrt {
namespace {

struct Generators {
  std::mutex& mutex = new_fork_safe_mutex();
  uint32_t seed = std::random_device()();
  std::map<std::pair<DeviceType, int32_t>, compiler::RandomKey> keys;
};

Generators& generators() {
  static auto* const instance = new Generators;
  return *instance;
}

compiler::RandomKey fresh_streams(Context context, int streams) {
  Generators& all = generators();
  const std::lock_guard lock(all.mutex);
  const compiler::RandomKey first{all.seed | static_cast<uint64_t>(context.id) << 32U, 0};
  compiler::RandomKey& next = all.keys.try_emplace({context.type, context.id}, first).first->second;
  const compiler::RandomKey key = next;
  next.offset += streams;
  return key;
}

thread_local RepeatableDraws* repeatable = nullptr;

}  // namespace

void seed_random(uint32_t seed, std::optional<Context> context) {
  Generators& all = generators();
  const std::lock_guard lock(all.mutex);
  if (context) {
    all.keys[{context->type, context->id}] = {seed, 0};
  } else {
    all.seed = seed;
    all.keys.clear();
  }
}

RandomState random_state() {
  Generators& all = generators();
  const std::lock_guard lock(all.mutex);
  RandomState state{all.seed, {}};
  for (const auto& [context, key] : all.keys)
    state.second.emplace_back(static_cast<uint8_t>(context.first), context.second, key.seed,
                              key.offset);
  return state;
}

void set_random_state(const RandomState& state) {
  Generators& all = generators();
  const std::lock_guard lock(all.mutex);
  all.seed = state.first;
  all.keys.clear();
  for (const auto& [type, id, seed, offset] : state.second)
    all.keys[{static_cast<DeviceType>(type), id}] = {seed, offset};
}

compiler::RandomKey take_random_streams(Context context, int streams) {
  return repeatable != nullptr ? repeatable->take(context, streams)
                               : fresh_streams(context, streams);
}

RepeatableDraws::RepeatableDraws(std::vector<compiler::RandomKey>& keys)
    : keys_(&keys), outer_(std::exchange(repeatable, this)) {}

RepeatableDraws::~RepeatableDraws() { repeatable = outer_; }

compiler::RandomKey RepeatableDraws::take(Context context, int streams) {
  if (taken_ == keys_->size()) keys_->push_back(fresh_streams(context, streams));
  return (*keys_)[taken_++];
}

}  // namespace mxrt
