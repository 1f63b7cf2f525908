cmake_minimum_required(VERSION 3.22)
project(mxrt LANGUAGES CXX)

option(MXRT_PYTHON "Build the Python extension module" OFF)
option(MXRT_TESTS "Build the C++ tests" OFF)
option(MXRT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${MXRT_WERROR}>:-Werror>)
# GCC 12 raises these inside correct uses of the standard library.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-free-nonheap-object -Wno-array-bounds
    -Wno-stringop-overflow -Wno-stringop-overread)
endif()

include(cmake/Dependencies.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
add_library(mxnet SHARED ${library_sources})
target_include_directories(mxnet PUBLIC include src)
target_link_libraries(mxnet PRIVATE mxrt::dnnl mxrt::blas mxrt::json OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_link_libraries(mxnet PUBLIC Threads::Threads)
target_compile_options(mxnet PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_options(mxnet PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
include(cmake/EmbedKernels.cmake)

# These let loops with comparisons and square roots become vector code. Results stay IEEE.
file(GLOB kernel_sources CONFIGURE_DEPENDS src/backend/cpu/*.cc)
set_source_files_properties(${kernel_sources} PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-fwrapv")

file(GLOB image_sources CONFIGURE_DEPENDS src/io/image/*.cc src/io/iterators/image_records.cc)
set_source_files_properties(${image_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
include(cmake/ImageCodecs.cmake)

if(MXRT_PYTHON)
  include(cmake/PythonPackage.cmake)
endif()

if(MXRT_TESTS)
  enable_testing()
  if(MXRT_PYTHON)
    add_subdirectory(tests/cuda_driver)
  endif()
  add_subdirectory(tests/cpp)
endif()
