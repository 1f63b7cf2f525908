#include <iostream>

#include "c_api/description.h"
#include "c_api/handles.h"
#include "io/iterators/iterator.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

struct Kind {
  explicit Kind(io::IteratorInfo given) : info(std::move(given)), description(info.attributes) {}
  io::IteratorInfo info;
  Description description;
};

struct IteratorBox {
  IteratorBox(const std::string& name, const Settings& given)
      : iterator(name, {given.begin(), given.end()}) {}
  io::Iterator iterator;
  std::optional<io::Batch> batch;
};

io::Batch& batch_of(DataIterHandle handle) {
  std::optional<io::Batch>& batch = behind<IteratorBox>(handle).batch;
  require(batch.has_value(), "there is no batch: MXDataIterNext must find one first");
  return *batch;
}

}  // namespace

int MXListDataIters(uint32_t* count, DataIterCreator** kinds) {
  return guard(NEEDS(count, kinds), [&] {
    static auto* const kAll = [] {
      auto* all = new std::vector<DataIterCreator>;
      for (io::IteratorInfo& info : io::all_iterators()) all->push_back(new Kind(std::move(info)));
      return all;
    }();
    *count = narrowed<uint32_t>(kAll->size());
    *kinds = kAll->data();
  });
}

int MXDataIterGetIterInfo(DataIterCreator kind, const char** name, const char** doc,
                          uint32_t* count, const char*** names, const char*** types,
                          const char*** docs) {
  return guard(NEEDS(kind, name, doc, count, names, types, docs), [&] {
    const auto& [info, description] = behind<Kind>(kind);
    *name = info.name.c_str();
    *doc = info.doc.c_str();
    description.lend(count, names, types, docs);
  });
}

int MXDataIterCreateIter(DataIterCreator kind, uint32_t count, const char** keys,
                         const char** values, DataIterHandle* result) {
  return guard(NEEDS(kind, result), [&] {
    auto* box = new IteratorBox(behind<Kind>(kind).info.name, settings(count, keys, values));
    *result = box;
    for (const std::string& warning : box->iterator.reader().warnings)
      std::cerr << "mxrt: " << warning << '\n';
  });
}

int MXDataIterFree(DataIterHandle iterator) { return release<IteratorBox>(iterator); }

int MXDataIterNext(DataIterHandle iterator, int* found) {
  return guard(NEEDS(iterator, found), [&] {
    auto& box = behind<IteratorBox>(iterator);
    box.batch.reset();
    box.batch = box.iterator.next();
    *found = box.batch.has_value();
  });
}

int MXDataIterGetData(DataIterHandle iterator, NDArrayHandle* data) {
  return guard(NEEDS(iterator, data), [&] { *data = new_handle(batch_of(iterator).data); });
}

int MXDataIterGetLabel(DataIterHandle iterator, NDArrayHandle* label) {
  return guard(NEEDS(iterator, label), [&] { *label = new_handle(batch_of(iterator).label); });
}

int MXDataIterGetIndex(DataIterHandle iterator, uint64_t** ids, uint64_t* count) {
  return guard(NEEDS(iterator, ids, count), [&] {
    *ids = batch_of(iterator).index.data();
    *count = batch_of(iterator).index.size();
  });
}

int MXDataIterGetPadNum(DataIterHandle iterator, int* count) {
  return guard(NEEDS(iterator, count), [&] { *count = narrowed<int>(batch_of(iterator).pad); });
}

int MXDataIterBeforeFirst(DataIterHandle iterator) {
  return guard(NEEDS(iterator), [&] { behind<IteratorBox>(iterator).iterator.reset(); });
}
