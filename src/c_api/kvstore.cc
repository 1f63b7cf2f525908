#include "c_api/handles.h"
#include "distributed/collectives.h"
#include "distributed/store.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

struct StoreBox {
  explicit StoreBox(const char* type) : store(type) {}

  kvstore::Store store;
  MXKVStoreUpdater* by_number = nullptr;
  MXKVStoreStrUpdater* by_name = nullptr;
  void* user = nullptr;
};

kvstore::Store& store_of(KVStoreHandle handle) { return behind<StoreBox>(handle).store; }

template <class Key>
kvstore::Items paired(uint32_t count, Key* keys, NDArrayHandle* handles) {
  const std::vector<NDArray> arrays = arrays_of(handles, count, "arrays");
  kvstore::Items all;
  if constexpr (std::is_pointer_v<Key>) {
    for (const char* key : present_items(keys, count, "keys"))
      all.emplace_back(std::string(key), arrays[all.size()]);
  } else {
    for (const int key : items(keys, count, "keys"))
      all.emplace_back(int64_t{key}, arrays[all.size()]);
  }
  return all;
}

void push(KVStoreHandle handle, const kvstore::Items& pushed) {
  auto& box = behind<StoreBox>(handle);
  if (box.by_number == nullptr && box.by_name == nullptr) return box.store.push(pushed);
  for (const auto& [key, sum, stored] : box.store.reduce(pushed)) {
    const auto* name = std::get_if<std::string>(&key);
    if (name != nullptr && box.by_name != nullptr) {
      box.by_name(name->c_str(), new_handle(sum), new_handle(stored), box.user);
    } else {
      require(box.by_number != nullptr, "there is no updater for keys that are numbers");
      box.by_number(narrowed<int>(box.store.number_of(key)), new_handle(sum), new_handle(stored),
                    box.user);
    }
  }
}

void init(KVStoreHandle handle, const kvstore::Items& given) {
  for (const auto& [key, array] : given) store_of(handle).init(key, array);
}

void pull(KVStoreHandle handle, const kvstore::Items& targets, bool only_dense) {
  for (const auto& [key, target] : targets) {
    if (!only_dense || !target.is_sparse()) store_of(handle).pull(key, target);
  }
}

void pull_rows(KVStoreHandle handle, const kvstore::Items& targets, const NDArrayHandle* rows) {
  const std::vector<NDArray> wanted = arrays_of(rows, std::ssize(targets), "rows");
  for (size_t i = 0; i < targets.size(); ++i)
    store_of(handle).pull_rows(targets[i].first, targets[i].second, wanted[i]);
}

}  // namespace

int MXKVStoreCreate(const char* type, KVStoreHandle* result) {
  return guard(NEEDS(type, result), [&] { *result = new StoreBox(type); });
}

int MXKVStoreFree(KVStoreHandle store) { return release<StoreBox>(store); }

int MXKVStoreGetType(KVStoreHandle store, const char** type) {
  return guard(NEEDS(store, type), [&] { *type = store_of(store).type().c_str(); });
}

int MXKVStoreSetUpdater(KVStoreHandle store, MXKVStoreUpdater by_number, void* user) {
  return MXKVStoreSetUpdaterEx(store, by_number, nullptr, user);
}

int MXKVStoreSetUpdaterEx(KVStoreHandle store, MXKVStoreUpdater by_number,
                          MXKVStoreStrUpdater by_name, void* user) {
  return guard(NEEDS(store), [&] {
    require(by_number != nullptr || by_name != nullptr, "the updater is null");
    auto& box = behind<StoreBox>(store);
    std::tie(box.by_number, box.by_name, box.user) = std::tuple(by_number, by_name, user);
  });
}

int MXKVStoreSetGradientCompression(KVStoreHandle store, uint32_t count, const char** keys,
                                    const char** values) {
  return guard(NEEDS(store),
               [&] { store_of(store).set_compression(settings(count, keys, values)); });
}

// Each of these has a form for numbers as keys, and one for strings.
// NOLINTBEGIN(bugprone-macro-parentheses): Key is a type
#define DEFINE_KEYED(suffix, Key)                                                                  \
  int MXKVStoreInit##suffix(KVStoreHandle store, uint32_t count, Key* keys,                        \
                            NDArrayHandle* arrays) {                                               \
    return guard(NEEDS(store), [&] { init(store, paired(count, keys, arrays)); });                 \
  }                                                                                                \
  int MXKVStorePush##suffix(KVStoreHandle store, uint32_t count, Key* keys, NDArrayHandle* arrays, \
                            int /*priority*/) {                                                    \
    return guard(NEEDS(store), [&] { push(store, paired(count, keys, arrays)); });                 \
  }                                                                                                \
  int MXKVStorePull##suffix(KVStoreHandle store, uint32_t count, Key* keys,                        \
                            NDArrayHandle* targets, int /*priority*/) {                            \
    return guard(NEEDS(store), [&] { pull(store, paired(count, keys, targets), true); });          \
  }                                                                                                \
  int MXKVStorePullWithSparse##suffix(KVStoreHandle store, uint32_t count, Key* keys,              \
                                      NDArrayHandle* targets, int /*priority*/, bool only_dense) { \
    return guard(NEEDS(store), [&] { pull(store, paired(count, keys, targets), only_dense); });    \
  }                                                                                                \
  int MXKVStorePullRowSparse##suffix(KVStoreHandle store, uint32_t count, Key* keys,               \
                                     NDArrayHandle* targets, const NDArrayHandle* rows,            \
                                     int /*priority*/) {                                           \
    return guard(NEEDS(store), [&] { pull_rows(store, paired(count, keys, targets), rows); });     \
  }                                                                                                \
  int MXKVStoreBroadcast##suffix(MXNET_EXCHANGE_PARAMETERS(Key)) {                                 \
    static_cast<void>(priority);                                                                   \
    return guard(NEEDS(store), [&] {                                                               \
      init(store, paired(count, keys, arrays));                                                    \
      pull(store, paired(target_count, target_keys, targets), true);                               \
    });                                                                                            \
  }                                                                                                \
  int MXKVStorePushPull##suffix(MXNET_EXCHANGE_PARAMETERS(Key)) {                                  \
    static_cast<void>(priority);                                                                   \
    return guard(NEEDS(store), [&] {                                                               \
      push(store, paired(count, keys, arrays));                                                    \
      pull(store, paired(target_count, target_keys, targets), true);                               \
    });                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_KEYED(, const int)
DEFINE_KEYED(Ex, const char*)

int MXKVStoreGetRank(KVStoreHandle store, int* rank) {
  return guard(NEEDS(store, rank), [&] { *rank = store_of(store).place().rank; });
}

int MXKVStoreGetGroupSize(KVStoreHandle store, int* count) {
  return guard(NEEDS(store, count), [&] { *count = store_of(store).place().size; });
}

int MXKVStoreBarrier(KVStoreHandle store) {
  return guard(NEEDS(store), [&] {
    if (store_of(store).spans_ranks()) distributed::barrier();
  });
}

int MXKVStoreIsWorkerNode(int* answer) {
  return guard(NEEDS(answer), [&] { *answer = 1; });
}

int MXKVStoreIsServerNode(int* answer) {
  return guard(NEEDS(answer), [&] { *answer = 0; });
}

int MXKVStoreIsSchedulerNode(int* answer) {
  return guard(NEEDS(answer), [&] { *answer = 0; });
}
