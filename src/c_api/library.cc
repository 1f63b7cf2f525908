// Facts and switches of the whole library.

#include <cstdlib>

#include "backend/cpu/backend.h"
#include "backend/registry.h"
#include "c_api/boundary.h"
#include "info/features.h"
#include "mxnet/c_api.h"
#include "mxnet/version.h"
#include "runtime/call/random.h"
#include "runtime/call/state.h"

using namespace mxrt;
using namespace mxrt::c;

int MXGetVersion(int* version) {
  return guard(NEEDS(version), [&] { *version = MXNET_VERSION; });
}

int MXLibInfoFeatures(const LibFeature** features, size_t* count) {
  return guard(NEEDS(features, count), [&] {
    static const auto* const kAll = [] {
      auto all = std::make_unique<std::vector<LibFeature>>();
      for (const Feature& one : mxrt::features()) all->push_back({one.name, one.is_enabled()});
      return all.release();
    }();
    *features = kAll->data();
    *count = kAll->size();
  });
}

int MXNotifyShutdown() { return guard(NEEDS(), wait_for_all); }

int MXRandomSeed(int seed) {
  return guard(NEEDS(), [&] { seed_random(seed, std::nullopt); });
}

int MXRandomSeedContext(int seed, int device_type, int device_id) {
  return guard(NEEDS(), [&] { seed_random(seed, make_context(device_type, device_id)); });
}

int MXSetNumOMPThreads(int count) {
  return guard(NEEDS(), [&] { cpu::set_thread_count(count); });
}

int MXEngineSetBulkSize(int size, int* previous) {
  thread_local int current = 0;
  return guard(NEEDS(previous), [&] { *previous = std::exchange(current, size); });
}

int MXGetGPUCount(int* count) {
  return guard(NEEDS(count), [&] { *count = gpus().count(); });
}

int MXGetGPUMemoryInformation64(int device_id, uint64_t* free_bytes, uint64_t* total_bytes) {
  return guard(NEEDS(free_bytes, total_bytes),
               [&] { std::tie(*free_bytes, *total_bytes) = gpus().open(device_id).memory_info(); });
}

int MXGetGPUMemoryInformation(int device_id, int* free_bytes, int* total_bytes) {
  return guard(NEEDS(free_bytes, total_bytes), [&] {
    const auto [free, total] = gpus().open(device_id).memory_info();
    *free_bytes = narrowed<int>(free);
    *total_bytes = narrowed<int>(total);
  });
}

int MXStorageEmptyCache(int device_type, int device_id) {
  return guard(NEEDS(), [&] { backend_for(make_context(device_type, device_id)).empty_cache(); });
}

int MXGetEnv(const char* name, const char** value) {
  return guard(NEEDS(name, value), [&] { *value = std::getenv(name); });
}

int MXSetEnv(const char* name, const char* value) {
  return guard(NEEDS(name), [&] {
    const int status = value != nullptr ? ::setenv(name, value, 1) : ::unsetenv(name);
    require(status == 0, "'", name, "' cannot be the name of a variable");
  });
}

int MXIsNumpyShape(int* mode) {
  return guard(NEEDS(mode),
               [&] { *mode = global_numpy_shape() ? 2 : int{thread_state().numpy_shape}; });
}

int MXSetIsNumpyShape(int mode, int* previous) {
  return guard(NEEDS(previous), [&] {
    require(mode >= 0 && mode <= 2, "mode is from 0 to 2, not ", mode);
    MXIsNumpyShape(previous);
    thread_state().numpy_shape = mode != 0;
    if (mode != 1) set_global_numpy_shape(mode == 2);
  });
}
