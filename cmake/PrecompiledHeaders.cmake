# For development builds. tools/lint compiles without them, and so finds a missing #include.

set(standard_headers
  <algorithm> <array> <atomic> <cmath> <deque> <functional> <map> <memory> <mutex> <numeric> <optional>
  <span> <string> <unordered_map> <unordered_set> <variant> <vector>)
target_precompile_headers(runtime_objects PRIVATE ${standard_headers} <condition_variable> <thread>)
target_precompile_headers(c_api_objects PRIVATE ${standard_headers} <condition_variable> <thread>)
# These have options of their own.
set_source_files_properties(${kernel_sources} ${image_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
if(TARGET _core)
  target_precompile_headers(_core PRIVATE <pybind11/pybind11.h> <pybind11/stl.h>)
endif()
