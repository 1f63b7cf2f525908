#include "distributed/collectives.h"

#include <algorithm>
#include <numeric>

#include "runtime/call/compute.h"
#include "runtime/call/invoke.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"

namespace mxrt::distributed {
namespace {

/// Large enough to hide the latency of a call, and small enough to start well before the end.
constexpr int64_t kBucketBytes = int64_t{16} << 20;

using Bytes = Transport::Bytes;

bool is_on_gpu(const NDArray& array) { return !array.backend().is_host(); }

Term term_for(std::string_view action, const Named& item, std::string_view shape) {
  const NDArray& array = item.array;
  return {join_text(action, " ", item.name, ", ", array.dtype(), " of shape ", shape,
                    array.is_sparse() ? ", sparse," : "", is_on_gpu(array) ? " on a GPU" : ""),
          item.label.empty() ? "" : " ('" + item.label + "')"};
}

/// For a call in which the first axis may differ.
Term term_for_rows(std::string_view action, const Named& item) {
  const Shape& shape = item.array.shape();
  require(!shape.empty() && !item.array.is_sparse(), action, " ", item.name,
          " needs a dense array with at least one axis");
  return term_for(action, item, join_text("(rows) + ", Shape(shape.begin() + 1, shape.end())));
}

/// The numbers of each rank in turn.
Ints gather_numbers(const Term& term, const Ints& own) {
  const auto count = std::ssize(own);
  const int size = join().size;
  const NDArray given = upload(own, Context());
  const NDArray all({{size * count}, DType::kInt64}, Context());
  submit({"sizes", {term}, {given}, {all}, [=](Transport& host) {
            const Ints numbers = static_cast<Mpi&>(host).all_gather(own);
            std::ranges::copy(numbers, reinterpret_cast<int64_t*>(all.data()));
          }});
  Ints numbers(size * count);
  all.copy_to_host(numbers.data());
  return numbers;
}

/// Rank i gets `sent[i]` rows of the array, from row `starts[i]` on.
NDArray exchange_rows(const char* kind, const Term& term, const NDArray& array, const Ints& starts,
                      const Ints& sent, const Ints& received) {
  Shape shape = array.shape();
  shape[0] = std::accumulate(received.begin(), received.end(), int64_t{0});
  const NDArray result({shape, array.dtype()}, array.context());
  const int64_t row = element_count(shape, 1, std::ssize(shape)) * size_of(array.dtype());
  submit({kind, {term}, {array}, {result}, [=, from = array.detached()](Transport& transport) {
            std::vector<Bytes> outgoing;
            std::vector<Bytes> incoming;
            std::byte* next = result.data();
            for (size_t rank = 0; rank < sent.size(); ++rank) {
              outgoing.emplace_back(from.data() + starts[rank] * row, sent[rank] * row);
              next += incoming.emplace_back(next, received[rank] * row).size();
            }
            transport.exchange(outgoing, incoming);
          }});
  return result;
}

/// The dtype in which it is summed.
DType travelling_dtype(const NDArray& array) {
  const DType dtype = array.dtype();
  if (is_float(dtype)) return is_on_gpu(array) ? dtype : widened(dtype);
  return dtype == DType::kInt8 || dtype == DType::kInt32 ? dtype : DType::kInt64;
}

class Buckets {
 public:
  explicit Buckets(ir::Reducer reducer) : reducer_(reducer) {}

  void add(const Named& item, const NDArray& result) {
    if (!bucket_.writes.empty() &&
        (bytes_ >= kBucketBytes || &result.backend() != &bucket_.writes[0].backend()))
      flush();
    constexpr std::array kActions{"the sum of", "the product of", "the maximum of",
                                  "the minimum of"};
    bucket_.terms.push_back(
        term_for(kActions.at(static_cast<size_t>(reducer_)), item, to_text(result.shape())));
    const NDArray source = with_dtype(item.array, travelling_dtype(result)).detached();
    const bool converted = source.dtype() != result.dtype();
    bucket_.reads.push_back(source);
    bucket_.writes.push_back(converted ? source : result.detached());
    if (converted) conversions_.emplace_back(source, result);
    bytes_ += source.bytes();
  }

  void flush() {
    if (bucket_.writes.empty()) return;
    bucket_.kind = "allreduce";
    bucket_.run = [from = bucket_.reads, to = bucket_.writes,
                   how = reducer_](Transport& transport) {
      std::vector<Transport::Piece> pieces;
      for (size_t i = 0; i < to.size(); ++i)
        pieces.push_back({from[i].data(), to[i].data(), to[i].type().size(), to[i].dtype()});
      transport.all_reduce(pieces, how);
    };
    submit(std::exchange(bucket_, {}));
    bytes_ = 0;
    for (auto& [wide, result] : std::exchange(conversions_, {}))
      copy_into(result, with_dtype(wide, result.dtype()));
  }

 private:
  ir::Reducer reducer_;
  Collective bucket_;
  int64_t bytes_ = 0;
  std::vector<std::pair<NDArray, NDArray>> conversions_;
};

/// Only the items that some rank has are sent.
NDArray sparse_sum(const Named& item) {
  const NDArray& own = item.array;
  const StorageType storage = own.storage_type();
  const Named positions{upload(sparse::parts_of(own).pattern->positions(), Context()),
                        join_text("the indices of ", item.name, ", of sparse shape ", own.shape()),
                        item.label};
  Ints all = download_integers(all_gather(positions));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  const NDArray values = sparse::read_items(own, storage, all);
  const NDArray sums(values.type(), values.context());
  all_reduce({{values, "the values of " + item.name, item.label}}, {sums});
  return sparse::make(storage, own.shape(),
                      {sums, sparse::pattern_from_positions(storage, own.shape(), all)});
}

}  // namespace

void all_reduce(const std::vector<Named>& arrays, const std::vector<NDArray>& results,
                ir::Reducer reducer) {
  const Unrecorded unrecorded;
  require(arrays.size() == results.size(), "there must be a result for each array");
  for (size_t i = 0; i < arrays.size(); ++i) {
    const NDArray& array = arrays[i].array;
    require(array.type() == results[i].type() && array.context() == results[i].context() &&
                array.storage_type() == results[i].storage_type(),
            "the result for ", arrays[i].name, " must be an array like it, on the same device");
    require(!array.is_sparse() || reducer == ir::Reducer::kSum, "sparse arrays are only summed");
  }
  Buckets buckets(reducer);
  for (int64_t i = std::ssize(arrays) - 1; i >= 0; --i) {
    NDArray result = results[i];
    if (!is_launched()) {
      if (result.is_sparse() || !result.same_memory(arrays[i].array))
        copy_into(result, arrays[i].array);
    } else if (!result.is_sparse()) {
      buckets.add(arrays[i], result);
    }
  }
  buckets.flush();
  for (size_t i = 0; i < arrays.size() && is_launched(); ++i) {
    if (results[i].is_sparse()) sparse::assign(results[i], sparse_sum(arrays[i]));
  }
}

void broadcast(const Named& item, int root) {
  const Unrecorded unrecorded;
  require(root >= 0 && root < join().size, "there is no rank ", root, " among ", join().size);
  if (!is_launched()) return;
  const NDArray array = item.array.detached();
  if (array.is_sparse()) {
    const NDArray own = root == join().rank
                            ? array
                            : sparse::zeros(array.storage_type(), array.type(), array.context());
    return sparse::assign(array, sparse_sum({own, item.name, item.label}));
  }
  submit(
      {"broadcast",
       {term_for(join_text("a broadcast from rank ", root, " of"), item, to_text(array.shape()))},
       {array},
       {array},
       [=](Transport& transport) {
         transport.broadcast(Bytes(array.data(), array.bytes()), root);
       }});
}

NDArray all_gather(const Named& item) {
  const Unrecorded unrecorded;
  const Term term = term_for_rows("a gathering of", item);
  if (!is_launched()) return copy_of(item.array);
  const int64_t rows = item.array.shape()[0];
  const Ints received = gather_numbers(term, {rows});
  return exchange_rows("allgather", term, item.array, Ints(received.size(), 0),
                       Ints(received.size(), rows), received);
}

std::pair<NDArray, Ints> all_to_all(const Named& item, const Ints& rows) {
  const Unrecorded unrecorded;
  const Term term = term_for_rows("an exchange of", item);
  const Place& place = join();
  const int64_t total = item.array.shape()[0];
  require(std::ssize(rows) == place.size &&
              std::ranges::all_of(rows, [&](int64_t n) { return n >= 0 && n <= total; }) &&
              std::accumulate(rows.begin(), rows.end(), int64_t{0}) == total,
          "the splits ", rows, " must share the ", total, " rows of ", item.name, " among ",
          place.size, " ranks");
  if (!is_launched()) return {copy_of(item.array), rows};
  const Ints all = gather_numbers(term, rows);
  Ints starts(rows.size());
  std::exclusive_scan(rows.begin(), rows.end(), starts.begin(), int64_t{0});
  Ints received;
  for (int64_t rank = 0; rank < place.size; ++rank)
    received.push_back(all[rank * place.size + place.rank]);
  return {exchange_rows("alltoall", term, item.array, starts, rows, received), received};
}

void sum_over_gpus(const std::vector<NDArray>& parts, const std::vector<NDArray>& sums) {
  gpus().require_sums_of(parts[0].dtype());
  std::vector<std::pair<NDArray, NDArray>> pairs;
  std::vector<engine::Region> reads;
  std::vector<engine::Region> writes;
  for (size_t i = 0; i < parts.size(); ++i) {
    pairs.emplace_back(parts[i].detached(), sums[i].detached());
    reads.push_back(parts[i].region());
    writes.push_back(sums[i].region_to_write());
  }
  const auto work = [pairs] {
    std::map<int, Transport::Piece> pieces;
    for (const auto& [part, sum] : pairs)
      pieces[part.context().id] = {part.data(), sum.data(), part.type().size(), part.dtype()};
    gpus().sum_over_gpus(pieces);
  };
  engine::Engine& engine = engine::Engine::get();
  if (!engine.try_run({reads, writes}, work)) engine.push({reads, writes}, work);
}

void barrier() {
  if (is_launched()) gather_numbers({"a barrier"}, {0});
}

}  // namespace mxrt::distributed
