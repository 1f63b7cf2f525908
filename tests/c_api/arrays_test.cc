#include "support.h"

namespace mxnet::test {
namespace {

TEST(AbiArrays, ViewsShareTheMemory) {
  const Array whole({1, 2, 3, 4, 5, 6}, {3, 2});
  NDArrayHandle handle = nullptr;
  OK(MXNDArrayAt(whole.handle(), 1, &handle));
  Array row = Array::adopt(handle);
  EXPECT_EQ(row.shape(), Shape{2});
  row *= 10;
  EXPECT_EQ(whole.rows(1, 3).to_vector(), (Floats{30, 40, 5, 6}));
  EXPECT_EQ(whole.reshape({-1, 3}).shape(), (Shape{2, 3}));
  void* memory = nullptr;
  OK(MXNDArrayWaitToWrite(whole.handle()));
  OK(MXNDArrayGetData(whole.handle(), &memory));
  EXPECT_EQ(static_cast<float*>(memory)[2], 30);
  EXPECT_EQ(MXNDArraySlice(whole.handle(), 2, 4, &handle), -1);
}

TEST(AbiArrays, ABlankHandleReceivesAResult) {
  NDArrayHandle handle = nullptr;
  OK(MXNDArrayCreateNone(&handle));
  const Array blank = Array::adopt(handle);
  int dtype = 0;
  OK(MXNDArrayGetDType(handle, &dtype));
  EXPECT_EQ(dtype, -1);
  invoke("_mul_scalar", {Array({1, 2}, {2})}, {{"scalar", 3}}, blank);
  EXPECT_EQ(blank.to_vector(), (Floats{3, 6}));
  invoke("_set_value", {}, {{"src", 7}}, blank);
  EXPECT_EQ(blank.to_vector(), (Floats{7, 7}));
}

TEST(AbiArrays, ACopyChangesTheDeviceAndTheDtype) {
  const Array target = Array::uninitialized({2}, DType::kInt32, cpu(1));
  invoke("_copyto", {Array({1.5, 2}, {2})}, {}, target);
  EXPECT_EQ(target.to_vector<int32_t>(), (std::vector<int32_t>{1, 2}));
  EXPECT_EQ(invoke("_ones", {}, {{"shape", Shape{1}}, {"ctx", cpu(3)}}).device(), cpu(3));
}

TEST(AbiArrays, FilesAndRecordsKeepTheValues) {
  const Array x(std::vector<int64_t>{1, int64_t{1} << 40}, {2, 1});
  save(scratch("x.params"), {{"x", x}});
  EXPECT_EQ(load(scratch("x.params")).at("x").to_vector<int64_t>(), x.to_vector<int64_t>());
  std::filesystem::remove(scratch("x.params"));
  size_t bytes = 0;
  const char* record = nullptr;
  NDArrayHandle handle = nullptr;
  OK(MXNDArraySaveRawBytes(x.handle(), &bytes, &record));
  OK(MXNDArrayLoadFromRawBytes(record, bytes, &handle));
  EXPECT_EQ(Array::adopt(handle).shape(), (Shape{2, 1}));
}

TEST(AbiArrays, DlpackSharesTheMemory) {
  const Array x({1, 2}, {2});
  DLManagedTensorHandle tensor = nullptr;
  NDArrayHandle handle = nullptr;
  OK(MXNDArrayToDLPack(x.handle(), &tensor));
  OK(MXNDArrayFromDLPackEx(tensor, false, &handle));
  Array other = Array::adopt(handle);
  other += 1;
  wait_for_all();
  EXPECT_EQ(x.to_vector(), (Floats{2, 3}));
}

TEST(AbiArrays, ACsrMatrixIsFilledPartByPart) {
  const Shape shape{2, 3};
  std::array dtypes{6, 6};
  std::array ranks{1, 1};
  const Shape index_sizes{3, 2};
  NDArrayHandle handle = nullptr;
  OK(MXNDArrayCreateSparseEx64(2, shape.data(), 2, 1, 0, 0, 0, 2, dtypes.data(), ranks.data(),
                               index_sizes.data(), &handle));
  const Array matrix = Array::adopt(handle);
  OK(MXNDArraySyncCopyFromNDArray(handle, Array({5, 7}, {2}).handle(), -1));
  OK(MXNDArraySyncCopyFromNDArray(handle, Array(Shape{2, 0}, {2}).handle(), 1));
  OK(MXNDArraySyncCopyFromNDArray(handle, Array(Shape{0, 1, 2}, {3}).handle(), 0));
  OK(MXNDArraySyncCheckFormat(handle, true));
  EXPECT_EQ(invoke("cast_storage", {matrix}, {{"stype", "default"}}).to_vector(),
            (Floats{0, 0, 5, 7, 0, 0}));
  NDArrayHandle part = nullptr;
  OK(MXNDArrayGetAuxNDArray(handle, 1, &part));
  EXPECT_EQ(Array::adopt(part).to_vector<int64_t>(), (Shape{2, 0}));
  OK(MXNDArrayGetDataNDArray(handle, &part));
  EXPECT_EQ(Array::adopt(part).to_vector(), (Floats{5, 7}));
}

TEST(Arrays, AHalfFilledSparseArrayIsRefusedWhenUsed) {
  const Shape shape{4, 2};
  NDArrayHandle handle = nullptr;
  OK(MXNDArrayCreateSparseEx64(1, shape.data(), 2, 1, 0, 1, 0, 0, nullptr, nullptr, nullptr,
                               &handle));
  const Array rows = Array::adopt(handle);
  OK(MXNDArraySyncCopyFromNDArray(handle, Array(Shape{1, 3}, {2}).handle(), 0));
  REFUSED(MXNDArraySyncCheckFormat(handle, false), "indices need (2, 2)");
  EXPECT_THROW(invoke("sum", {rows}).item(), Error);
}

TEST(AbiArrays, NumpyShapeModeGivesRankZero) {
  int previous = -1;
  int mode = 0;
  OK(MXSetIsNumpyShape(1, &previous));
  OK(MXIsNumpyShape(&mode));
  const Array scalar({4}, {});
  EXPECT_EQ(scalar.shape(), Shape());
  EXPECT_EQ(scalar.item(), 4);
  EXPECT_EQ(std::pair(previous, mode), std::pair(0, 1));
  OK(MXSetIsNumpyShape(0, &previous));
}

TEST(AbiArrays, AWrongCountIsRefused) {
  Floats three(3);
  EXPECT_EQ(MXNDArraySyncCopyToCPU(filled({2}, 0).handle(), three.data(), 3), -1);
  EXPECT_EQ(MXNDArraySyncCopyFromCPU(filled({4}, 0).handle(), three.data(), 3), -1);
}

TEST(AbiOperators, InfoListsInputsAndThenAttributes) {
  OpHandle op = nullptr;
  OK(NNGetOpHandle("Pooling", &op));
  std::array<const char*, 3> texts{};
  std::array<const char**, 3> lists{};
  uint32_t count = 0;
  OK(MXSymbolGetAtomicSymbolInfo(op, &texts[0], &texts[1], &count, &lists[0], &lists[1], &lists[2],
                                 &texts[2]));
  EXPECT_EQ(Names(lists[0], lists[0] + 4), (Names{"data", "kernel", "pool_type", "global_pool"}));
  EXPECT_EQ(Names(lists[1], lists[1] + 4),
            (Names{"NDArray-or-Symbol", "Shape(tuple), optional, default=[]",
                   "{'avg', 'lp', 'max', 'sum'},optional, default='max'",
                   "boolean, optional, default=0"}));
  OK(NNGetOpHandle("concat", &op));
  OK(MXSymbolGetAtomicSymbolInfo(op, &texts[0], &texts[1], &count, &lists[0], &lists[1], &lists[2],
                                 &texts[2]));
  EXPECT_STREQ(texts[0], "Concat");
  EXPECT_STREQ(texts[2], "num_args");
  EXPECT_EQ(Names(lists[0], lists[0] + count), (Names{"data", "num_args", "dim"}));
}

}  // namespace
}  // namespace mxnet::test
