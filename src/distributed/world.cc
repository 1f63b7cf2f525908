#include "distributed/world.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <sstream>

#include "backend/cpu/backend.h"
#include "backend/registry.h"
#include "distributed/channel.h"
#include "runtime/call/launch.h"
#include "runtime/call/state.h"
#include "runtime/profiler/profiler.h"

namespace mxrt::distributed {
namespace {

constexpr std::string_view kExit = "nothing more, since it has ended";

/// FNV-1a, which unlike std::hash is the same in every build.
int64_t digest(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char letter : text) hash = (hash ^ letter) * 0x100000001b3;
  return static_cast<int64_t>(hash);
}

class World {
 public:
  Place place;

  /// On the channel's thread, as are all that use MPI.
  void start() {
    Mpi& mpi = mpi_.emplace();
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    const Ints all = mpi.all_gather(Ints{
        digest(host.data()), digest({reinterpret_cast<const char*>(&cores_), sizeof(cores_)})});
    place = {.rank = mpi.rank(), .size = mpi.size(), .local_size = 0};
    const auto of_rank = [&](int64_t rank) { return std::span(all).subspan(2 * rank, 2); };
    Ints hosts;
    for (int rank = 0; rank < place.size; ++rank) {
      if (std::ranges::count(hosts, of_rank(rank)[0]) == 0) hosts.push_back(of_rank(rank)[0]);
      if (of_rank(rank)[0] != of_rank(place.rank)[0]) continue;
      if (rank == place.rank) place.local_rank = place.local_size;
      ++place.local_size;
      sharers_ += of_rank(rank)[1] == of_rank(place.rank)[1] ? 1 : 0;
    }
    place.host = static_cast<int>(std::ranges::find(hosts, of_rank(place.rank)[0]) - hosts.begin());
    place.hosts = static_cast<int>(hosts.size());
  }

  void join() {
    sched_getaffinity(0, sizeof(cores_), &cores_);
    std::future<void> started = on_channel([this] { start(); });
    if (started.wait_for(time_limit()) == std::future_status::timeout)
      fail_for_time("some other rank, while MPI started,");
    started.get();
    if (std::getenv("OMP_NUM_THREADS") == nullptr)
      cpu::limit_threads(std::max(CPU_COUNT(&cores_) / sharers_, 1));
    set_overlapped_backward(place.size > 1);
    leave_at_exit();
    // Exit handlers run newest first, so libraries would destroy their statics under the work that
    // is still queued. A thread's own objects go before any handler, and make ours the newest.
    thread_local const std::shared_ptr<World> renewal(this, std::mem_fn(&World::leave_at_exit));
  }

  void submit(Collective collective) {
    require(getpid() == process_, "a forked process is no rank, and cannot reach the others");
    const auto shared = std::make_shared<Collective>(std::move(collective));
    channel_->push([this, shared](bool sound) { run(shared, sound); }, shared->reads,
                   shared->writes);
  }

 private:
  std::future<void> on_channel(std::function<void()> work) {
    const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
    std::future<void> result = task->get_future();
    channel_->open([task](bool /*sound*/) { (*task)(); }, 0);
    return result;
  }

  void leave_at_exit() {
    on_exit([](int status, void* world) { static_cast<World*>(world)->leave(status); }, this);
  }

  /// After a failure it leaves MPI unfinished, for which the launcher ends the other ranks. Else it
  /// waits for them, however long: one may have hours of its own work left.
  void leave(int status) {
    if (status != 0 || getpid() != process_) return;
    on_channel([this] {
      if (!broken_.empty() || mpi_->is_over()) return;
      const std::string complaint = disagreement({{std::string(kExit)}}, true);
      if (complaint.empty()) return mpi_->finish();
      // MPICH's launcher may end the others before they have failed, and then report success.
      std::cerr << "mxrt: " << complaint << '\n';
      static_cast<void>(std::fflush(nullptr));
      _exit(EXIT_FAILURE);
    }).wait();
    try {
      if (broken_.empty()) wait_for_all();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the program never read that result
    }
  }

  /// Empty if every rank has these terms.
  std::string disagreement(const std::vector<Term>& terms, bool patient = false) {
    std::string agreed;
    std::string text;
    for (const Term& term : terms) {
      agreed += term.agreed + '\0';
      text += term.agreed + '\0' + term.note + '\0';
    }
    const Ints all = mpi_->all_gather(Ints{digest(agreed), std::ssize(text)}, patient);
    int64_t other = 0;
    int64_t longest = 0;
    for (int64_t rank = 0; rank < place.size; ++rank) {
      if (other == 0 && all[2 * rank] != all[0]) other = rank;
      longest = std::max(longest, all[2 * rank + 1]);
    }
    if (other == 0) return "";

    text.resize(longest);
    const std::string texts = mpi_->all_gather(text);
    const auto next_term = [](std::istream& from) {
      Term term;
      std::getline(std::getline(from, term.agreed, '\0'), term.note, '\0');
      return term;
    };
    const auto spelled = [](const Term& term) {
      return term.agreed.empty() ? "no more arrays with those before" : term.agreed + term.note;
    };
    std::istringstream first(texts.substr(0, longest));
    std::istringstream second(texts.substr(other * longest, longest));
    std::pair<Term, Term> pair;
    while (first && pair.first.agreed == pair.second.agreed)
      pair = {next_term(first), next_term(second)};
    const std::string message =
        join_text("the ranks disagree: rank 0 asks for ", spelled(pair.first), ", but rank ", other,
                  " for ", spelled(pair.second));
    if (texts.find(kExit) != std::string::npos) broken_ = message;
    return message;
  }

  Transport& transport_for(const Collective& collective) {
    const Context context = collective.writes.at(0).context();
    if (context.type != DeviceType::kGpu) return *mpi_;
    if (!gpu_transport_) {
      gpu_transport_ = gpus().connect(context.id, *mpi_, place.rank, place.size);
      gpu_ = context;
    }
    require(gpu_ == context, "this rank has sent arrays from ", gpu_, ", and so cannot from ",
            context);
    std::vector<const engine::Fence*> fences;
    for (const auto* arrays : {&collective.reads, &collective.writes}) {
      for (const NDArray& array : *arrays) fences.push_back(array.variable()->fence());
    }
    gpu_transport_->follow(fences);
    return *gpu_transport_;
  }

  void run(const std::shared_ptr<Collective>& collective, bool sound) {
    require(broken_.empty(), "the ranks have lost touch, since ", broken_);
    require(!mpi_->is_over(), "the program has ended MPI");
    const Term& first = collective->terms.at(0);
    std::string complaint;
    try {
      complaint = disagreement(
          sound ? collective->terms
                : std::vector<Term>{{"nothing, since it has failed to compute an array"}});
      if (complaint.empty() && sound) {
        const double start = profiler::now();
        collective->run(transport_for(*collective));
        profiler::add_span("communication", collective->kind, start);
      }
    } catch (const Error& error) {
      broken_ = join_text(first.agreed, first.note, " failed: ", error.what());
      abandoned_ = collective;
      fail(broken_);
    }
    require(complaint.empty(), complaint);
  }

  const pid_t process_ = getpid();
  Channel* channel_ = &Channel::make();
  cpu_set_t cores_{};
  /// The ranks that may run on just those cores.
  int sharers_ = 0;
  std::optional<Mpi> mpi_;
  std::unique_ptr<Transport> gpu_transport_;
  Context gpu_;
  /// Why nothing more can be sent.
  std::string broken_;
  /// MPI may yet write to its arrays.
  std::shared_ptr<Collective> abandoned_;
};

std::atomic<bool> found_peers = false;

World& world() {
  // A start that has failed cannot be tried again.
  static const auto* const kWorld = [] {
    std::packaged_task<World*()> start([] {
      time_limit();  // complains of a bad setting here, and not in the middle of training
      auto* made = new World;
      made->join();
      found_peers = made->place.size > 1;
      return made;
    });
    start();
    return new std::shared_future<World*>(start.get_future());
  }();
  return *kWorld->get();
}

}  // namespace

const Place& join() {
  if (is_launched()) return world().place;
  // Each process would otherwise train alone, and seem to succeed.
  if (const char* variable = variable_that_counts_peers()) {
    fail(variable, " counts several processes, but MPI has not started this one. Use mpirun, srun ",
         "--mpi=pmix, or mxrt's tools/launch.py.");
  }
  static const Place kAlone;
  return kAlone;
}

bool has_peers() { return found_peers; }

void submit(Collective collective) { world().submit(std::move(collective)); }

}  // namespace mxrt::distributed
