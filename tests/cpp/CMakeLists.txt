file(GLOB test_sources CONFIGURE_DEPENDS *.cc)
if(NOT TARGET nvidia_headers)
  list(FILTER test_sources EXCLUDE REGEX /vendor_test.cc$)
endif()
add_executable(mxrt_tests EXCLUDE_FROM_ALL ${test_sources})
target_link_libraries(mxrt_tests PRIVATE mxrt GTest::gtest_main OpenMP::OpenMP_CXX
  $<TARGET_NAME_IF_EXISTS:nvidia_headers>)
target_compile_options(mxrt_tests PRIVATE -O1)  # they compile faster, and the library does the work
precompile_standard_headers(mxrt_tests <gtest/gtest.h>)
add_test(NAME mxrt_tests COMMAND mxrt_tests)

# The engine stands alone, so ThreadSanitizer needs no second build of the library.
add_executable(engine_races EXCLUDE_FROM_ALL engine_test.cc
  ../../src/engine/engine.cc ../../src/engine/failures.cc ../../src/base/fork.cc)
target_include_directories(engine_races PRIVATE ../../src)
target_link_libraries(engine_races PRIVATE GTest::gtest_main)
target_compile_options(engine_races PRIVATE -O1 -g1 -fsanitize=thread)
target_link_options(engine_races PRIVATE -fsanitize=thread)

# tests/python/kernels/test_kernel_sweep.py runs it, once for each instruction set.
file(GLOB sweep_sources CONFIGURE_DEPENDS kernel_sweep/*.cc)
add_executable(kernel_sweep EXCLUDE_FROM_ALL ${sweep_sources})
target_link_libraries(kernel_sweep PRIVATE mxrt)
compile_together(kernel_sweep 20 .cc$)
