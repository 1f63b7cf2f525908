file(GLOB test_sources CONFIGURE_DEPENDS *_test.cc)
add_executable(c_api_tests EXCLUDE_FROM_ALL main.cc ${test_sources})
target_link_libraries(c_api_tests PRIVATE mxnet GTest::gtest)
target_compile_options(c_api_tests PRIVATE -O0)
compile_together(c_api_tests 20 _test.cc$)
add_test(NAME c_api_tests COMMAND c_api_tests)

# The sanitizer replaces malloc for the whole process, so it sees the library's leaks too.
add_executable(predict_cycles EXCLUDE_FROM_ALL predict_cycles.c)
target_link_libraries(predict_cycles PRIVATE mxnet)
target_compile_options(predict_cycles PRIVATE -fsanitize=address)
target_link_options(predict_cycles PRIVATE -fsanitize=address)

# For the linter. The tests build the examples themselves, against an installation.
add_library(mxnet::mxnet ALIAS mxnet)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/native examples EXCLUDE_FROM_ALL)
