// The store, iterators, records and the profiler.

#include <fstream>

#include "support.h"

namespace mxnet::test {
namespace {

Handle new_store() {
  return make_handle(MXKVStoreFree, [](void** made) { return MXKVStoreCreate("local", made); });
}

TEST(AbiStore, APushLeavesTheSumOfTheDevices) {
  const Handle store = new_store();
  Texts keys{"w", "w"};
  const Arrays parts{Array({1, 2}, {2}), Array({10, 20}, {2}, cpu(1))};
  const Array target = filled({2}, 0);
  OK(MXKVStoreInitEx(store.get(), 1, keys.data(), handles_of({target}).data()));
  OK(MXKVStorePushPullEx(store.get(), 2, keys.data(), 1, keys.data(), handles_of(parts).data(),
                         handles_of({target}).data(), 0));
  EXPECT_EQ(target.to_vector(), (Floats{11, 22}));
  const char* unknown = "v";
  EXPECT_EQ(MXKVStorePullEx(store.get(), 1, &unknown, handles_of({target}).data(), 0), -1);
}

TEST(AbiStore, AnUpdaterChangesTheStoredArray) {
  const Handle store = new_store();
  const int key = 3;
  const auto descend = [](int number, NDArrayHandle sum, NDArrayHandle stored, void* rate) {
    Array weight = Array::adopt(stored);
    weight -= Array::adopt(sum) * (*static_cast<double*>(rate) * number);
  };
  double rate = 0.5;
  const Array x = filled({1}, 4);
  OK(MXKVStoreInit(store.get(), 1, &key, handles_of({filled({1}, 10)}).data()));
  OK(MXKVStoreSetUpdater(store.get(), descend, &rate));
  OK(MXKVStorePush(store.get(), 1, &key, handles_of({x}).data(), 0));
  OK(MXKVStorePull(store.get(), 1, &key, handles_of({x}).data(), 0));
  EXPECT_EQ(x.item(), 4);
  OK(MXKVStorePushPull(store.get(), 1, &key, 1, &key, handles_of({x}).data(),
                       handles_of({x}).data(), 0));
  EXPECT_EQ(x.item(), -2);
}

DataIterCreator iterator_named(std::string_view wanted) {
  uint32_t count = 0;
  DataIterCreator* kinds = nullptr;
  check(MXListDataIters(&count, &kinds));
  for (DataIterCreator kind : std::span(kinds, count)) {
    std::array<const char*, 2> texts{};
    std::array<const char**, 3> lists{};
    check(
        MXDataIterGetIterInfo(kind, &texts[0], &texts[1], &count, &lists[0], &lists[1], &lists[2]));
    if (texts[0] == wanted) return kind;
  }
  return nullptr;
}

TEST(AbiData, AnIteratorPadsItsLastBatch) {
  const auto path = scratch("rows.csv");
  std::ofstream(path) << "1,2\n3,4\n5,6\n";
  Settings given({"data_csv", path.c_str(), "data_shape", "(2,)", "batch_size", "2"});
  const Handle iterator = make_handle(MXDataIterFree, [&](void** made) {
    return MXDataIterCreateIter(iterator_named("CSVIter"), given.count(), given.keys.data(),
                                given.values.data(), made);
  });
  std::vector<std::pair<Floats, int>> seen;
  OK(MXDataIterBeforeFirst(iterator.get()));
  for (int found = 0; MXDataIterNext(iterator.get(), &found) == 0 && found != 0;) {
    NDArrayHandle data = nullptr;
    int pad = 0;
    OK(MXDataIterGetData(iterator.get(), &data));
    OK(MXDataIterGetPadNum(iterator.get(), &pad));
    seen.emplace_back(Array::adopt(data).to_vector(), pad);
  }
  EXPECT_EQ(seen, (decltype(seen){{{1, 2, 3, 4}, 0}, {{5, 6, 1, 2}, 1}}));
  std::filesystem::remove(path);
}

TEST(AbiData, RecordsAreFoundByTheirOffsets) {
  const auto path = scratch("a.rec");
  RecordIOHandle file = nullptr;
  size_t second = 0;
  OK(MXRecordIOWriterCreate(path.c_str(), &file));
  OK(MXRecordIOWriterWriteRecord(file, "first", 5));
  OK(MXRecordIOWriterTell(file, &second));
  OK(MXRecordIOWriterWriteRecord(file, "a\0b", 3));
  OK(MXRecordIOWriterFree(file));
  EXPECT_EQ(second, 16);
  const char* payload = nullptr;
  size_t bytes = 0;
  OK(MXRecordIOReaderCreate(path.c_str(), &file));
  OK(MXRecordIOReaderSeek(file, second));
  OK(MXRecordIOReaderReadRecord(file, &payload, &bytes));
  EXPECT_EQ(std::string(payload, bytes), std::string("a\0b", 3));
  OK(MXRecordIOReaderReadRecord(file, &payload, &bytes));
  EXPECT_EQ(payload, nullptr);
  OK(MXRecordIOReaderFree(file));
  std::filesystem::remove(path);
}

TEST(AbiProfiler, ItCountsOperatorsAndTasks) {
  const auto path = scratch("trace.json");
  Settings given({"filename", path.c_str(), "aggregate_stats", "True", "profile_imperative", "1"});
  OK(MXSetProfilerConfig(static_cast<int>(given.count()), given.keys.data(), given.values.data()));
  OK(MXSetProfilerState(1));
  ProfileHandle domain = nullptr;
  ProfileHandle task = nullptr;
  OK(MXProfileCreateDomain("kitchen", &domain));
  OK(MXProfileCreateTask(domain, "baking", &task));
  OK(MXProfileDurationStart(task));
  invoke("arctan", {filled({2}, 1)}).to_vector();
  OK(MXProfileDurationStop(task));
  wait_for_all();
  const char* table = nullptr;
  OK(MXAggregateProfileStatsPrint(&table, 1));
  for (const char* word : {"kitchen", "baking", "arctan"})
    EXPECT_NE(std::string(table).find(word), std::string::npos) << table;
  OK(MXSetProfilerState(0));
  OK(MXDumpProfile(1));
  EXPECT_TRUE(std::filesystem::remove(path));
  OK(MXProfileDestroyHandle(task));
  OK(MXProfileDestroyHandle(domain));
}

}  // namespace
}  // namespace mxnet::test
