// Batch norm whose statistics span ranks, or the devices of one process.

#include <algorithm>
#include <list>
#include <map>

#include "base/fork.h"
#include "base/key.h"
#include "distributed/channel.h"
#include "distributed/collectives.h"
#include "ops/nn/normalization.h"
#include "runtime/autograd/tape.h"
#include "runtime/call/invoke.h"
#include "runtime/procedures/procedure.h"

namespace mxrt::distributed {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace): as for any operator

/// The sum of one float64 vector from each of some devices. The program gives them one after the
/// other, so each result stays pending until the last has come.
class Meeting {
 public:
  explicit Meeting(int devices) : devices_(devices) {}

  bool has(Context context) const { return std::ranges::count(came_, context) > 0; }
  bool is_full() const { return std::ssize(came_) == devices_; }

  NDArray attend(const NDArray& part, Context context) {
    static Channel& channel = Channel::make();
    if (is_full()) came_.clear();
    if (came_.empty()) {
      arrays_ = std::make_shared<Arrays>();
      job_ = channel.open([arrays = arrays_](bool sound) { add_up(*arrays, sound); }, devices_);
    }
    came_.push_back(context);
    const NDArray result =
        arrays_->emplace_back(part.detached(), NDArray(part.type(), Context())).second;
    channel.supply(job_, {part}, {result});
    return result;
  }

 private:
  using Arrays = std::vector<std::pair<NDArray, NDArray>>;

  static void add_up(const Arrays& arrays, bool sound) {
    require(sound, "SyncBatchNorm: the data of another device could not be computed");
    std::vector<double> total(arrays[0].first.type().size());
    for (const auto& [part, result] : arrays) {
      require(part.type() == arrays[0].first.type(),
              "SyncBatchNorm: layers with other numbers of channels have the same key");
      for (size_t i = 0; i < total.size(); ++i)
        total[i] += reinterpret_cast<const double*>(part.data())[i];
    }
    for (const auto& [part, result] : arrays)
      std::ranges::copy(total, reinterpret_cast<double*>(result.data()));
  }

  int devices_;
  std::vector<Context> came_;
  std::shared_ptr<Arrays> arrays_;
  Channel::Ticket job_;
};

/// The nth call with a key on one device meets the nth on the others.
NDArray sum_over_devices(const NDArray& part, Context context, const std::string& key,
                         int devices) {
  struct Pair {
    Meeting forward;
    Meeting backward;
  };
  static std::mutex mutex;
  static auto* const kOpen = new std::map<std::string, std::list<std::shared_ptr<Pair>>>;
  const std::lock_guard lock(mutex);
  auto& open = (*kOpen)[join_text(devices, " ", key)];
  auto found = std::ranges::find_if(open, [&](const auto& p) { return !p->forward.has(context); });
  if (found == open.end())
    found = open.insert(found, std::make_shared<Pair>(Pair{Meeting(devices), Meeting(devices)}));
  const std::shared_ptr<Pair> pair = *found;
  std::vector results{pair->forward.attend(part, context)};
  if (pair->forward.is_full()) open.erase(found);
  record_rule("SyncBatchNorm", std::array{&part}, results,
              [pair, context](const auto& head_gradients) {
                const std::lock_guard again(mutex);
                return std::vector{pair->backward.attend(head_gradients[0], context)};
              });
  return results[0];
}

NDArray sum_over_ranks(const NDArray& part, const std::string& key) {
  const auto sum = [key](const NDArray& own, const char* name) {
    NDArray total(own.type(), own.context());
    all_reduce({{own, name, key}}, {total});
    // What follows would otherwise take its memory long before it can run.
    total.wait_to_read();
    return total;
  };
  std::vector results{sum(part, "a SyncBatchNorm's statistics")};
  record_rule("SyncBatchNorm", std::array{&part}, results, [sum](const auto& head_gradients) {
    return std::vector{sum(head_gradients[0], "the gradient of a SyncBatchNorm's statistics")};
  });
  return results[0];
}

/// A part of the layer as a plan of its own.
class Stage final : public Function {
 public:
  Stage(std::string_view name, const ops::BatchNorm& layer, std::function<Values(Call&)> body)
      : body_(std::move(body)) {
    append_key(key_, int64_t{0});  // no operator's key starts so
    append_key(key_, Ints{std::bit_cast<int64_t>(layer.eps), std::bit_cast<int64_t>(layer.momentum),
                          layer.fix_gamma, layer.use_global_stats, layer.output_mean_var});
    key_ += name;
  }
  Values build(Call& call) const override { return body_(call); }
  std::string name() const override { return "SyncBatchNorm"; }

 private:
  std::function<Values(Call&)> body_;
};

struct SyncBatchNorm final : ops::BatchNorm, Procedural {
  int64_t ndev = 1;
  std::string key;

  void declare(ops::Declaration& d) override {
    declare_common(d);
    d.attribute("ndev", &ndev, "The devices of one process that share their statistics.");
    d.attribute("key", &key, "Names the layer, so that the devices' calls find each other.");
  }
  void validate() const override {
    constexpr int64_t kMostDevices = 1024;
    require(ndev >= 1 && ndev <= kMostDevices, "ndev must be from 1 to ", kMostDevices, ", not ",
            ndev);
  }
  Value reported(Value variance, Value /*reciprocal_deviation*/) const override { return variance; }

  /// It is asked once, perhaps before the ranks have joined.
  Dispatch dispatch() const override {
    return (ndev > 1 || is_launched()) && !use_global_stats ? Dispatch::kProcedure
                                                            : Dispatch::kPlan;
  }
  void complete_shapes(ops::PartialShapes& shapes) const override {
    BatchNorm::complete_shapes(shapes);
    for (size_t i = 1; i < shapes.outputs.size(); ++i)
      ops::merge(shapes.outputs[i], shapes.inputs[1]);
  }

  /// For each channel the count, the sum, and the sum of squares. They are float64, in which the
  /// variance survives being a difference.
  Values moments(Call& in) const {
    parameter_size(in[0].shape());
    const Value x = widen(in[0]);
    const Ints axes = ops::without_axis(axis_range(0, x.rank()), axis);
    const int64_t each = x.size() / std::max<int64_t>(x.size(axis), 1);
    const auto count = static_cast<double>(each);
    const Value average = sum(x, axes) / std::max(count, 1.0);
    const Value spread = cast(ops::flat(sum(square(x - average), axes)), DType::kFloat64);
    const Value center = cast(ops::flat(average), DType::kFloat64);
    return {concat({full_like(center, count), center * count, spread + square(center) * count}, 0)};
  }

  /// The moments follow the layer's own inputs.
  Values standardize_by_moments(Call& in) const {
    const Value totals = reshape(in[5], {3, in[5].size() / 3});
    const auto mean_of = [&](int64_t row) {
      return slice_axis(totals, 0, row, row + 1) / slice_axis(totals, 0, 0, 1);
    };
    const auto narrow = [&](Value row) { return cast(ops::flat(row), widened(in[0].dtype())); };
    const Value average = narrow(mean_of(1));
    const Value variance = narrow(relu(mean_of(2) - square(mean_of(1))));
    update_running_statistics(in, average, variance);
    return standardize_by(in, average, variance);
  }

  std::vector<NDArray> run(const std::vector<NDArray>& inputs, Context context) const override {
    if (!thread_state().training || (ndev == 1 && !has_peers())) {
      return invoke(Stage("alone", *this, [&](Call& in) { return lower(in); }),
                    pointers_to(inputs));
    }
    const NDArray own = invoke(Stage("moments", *this, [&](Call& in) { return moments(in); }),
                               std::array{inputs.data()})[0];
    const NDArray on_host = copy_to(own, Context());
    const NDArray total = has_peers()
                              ? sum_over_ranks(on_host, key)
                              : sum_over_devices(on_host, context, key, static_cast<int>(ndev));
    std::vector<NDArray> all = inputs;
    all.push_back(copy_to(total, context));
    return invoke(Stage("together", *this, [&](Call& in) { return standardize_by_moments(in); }),
                  pointers_to(all));
  }
};

const ops::Family kFamily([] {
  ops::define<SyncBatchNorm>("_contrib_SyncBatchNorm",
                             "BatchNorm over the batches of all ranks, or of ndev devices.");
});

}  // namespace
}  // namespace mxrt::distributed
