add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL targets.cc)
target_link_libraries(fuzz_targets PUBLIC mxrt)
target_compile_options(fuzz_targets PRIVATE -O1)

target_sources(mxrt_tests PRIVATE corpus_test.cc)
target_link_libraries(mxrt_tests PRIVATE fuzz_targets)
target_compile_definitions(mxrt_tests PRIVATE MXRT_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

# It links only with Clang: tools/reliability builds it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
target_link_libraries(fuzzer PRIVATE fuzz_targets mxrt)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
