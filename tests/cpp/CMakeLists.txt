file(GLOB test_sources CONFIGURE_DEPENDS *.cc)
if(NOT TARGET nvidia_headers)
  list(FILTER test_sources EXCLUDE REGEX /vendor_test.cc$)
endif()
add_executable(mxrt_tests EXCLUDE_FROM_ALL ${test_sources})
target_link_libraries(mxrt_tests PRIVATE mxrt GTest::gtest_main $<TARGET_NAME_IF_EXISTS:nvidia_headers>)
target_compile_options(mxrt_tests PRIVATE -O1)  # they compile faster, and the library does the work
add_test(NAME mxrt_tests COMMAND mxrt_tests)
