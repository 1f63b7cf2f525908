cmake_minimum_required(VERSION 3.22)
# The version is the level of the API, which is what programs ask for. pyproject.toml has our own.
project(mxrt VERSION 1.9.1 LANGUAGES C CXX)

option(MXRT_PYTHON "Build the Python extension module" OFF)
option(MXRT_PYPI_DEPENDENCIES "Take oneDNN and OpenBLAS from Python packages, and install copies" ${MXRT_PYTHON})
option(MXRT_STATIC "Also build libmxnet.a" OFF)
option(MXRT_TESTS "Build the C++ tests" OFF)
option(MXRT_SANITIZE "Build with Clang's AddressSanitizer, UBSan and coverage for libFuzzer" OFF)
option(MXRT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${MXRT_WERROR}>:-Werror>)
# GCC 12 raises these inside correct uses of the standard library.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-free-nonheap-object -Wno-array-bounds
    -Wno-stringop-overflow -Wno-stringop-overread)
endif()

if(MXRT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  set(strict_linking LINKER:--no-undefined)
  set(kernel_level -O3)
endif()

include(cmake/CompileTime.cmake)
include(cmake/Dependencies.cmake)

# The runtime, libmxrt.so, is private. The C ABI and the Python module are both over it.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER runtime_sources EXCLUDE REGEX "/src/c_api/[^/]*$|_main.cc$")
add_library(runtime_objects OBJECT ${runtime_sources})
target_include_directories(runtime_objects PUBLIC include src)
target_link_libraries(runtime_objects
  PRIVATE mxrt::dnnl mxrt::blas mxrt::json OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS} PUBLIC Threads::Threads)
target_compile_options(runtime_objects PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
add_library(mxrt SHARED)
target_link_libraries(mxrt PRIVATE runtime_objects)
target_include_directories(mxrt INTERFACE include src)
# Its threads outlive any call, so it must never be unloaded.
target_link_options(mxrt PRIVATE LINKER:-Bsymbolic-functions ${strict_linking} LINKER:-z,nodelete)
include(cmake/EmbedKernels.cmake)
add_executable(mxrt-cudnn-version src/backend/cuda/cudnn/version_main.cc)
target_link_libraries(mxrt-cudnn-version PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(mxrt mxrt-cudnn-version)

# These let loops with comparisons and square roots become vector code. Results stay IEEE.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/backend/cpu/*.cc)
set_source_files_properties(${kernel_sources} PROPERTIES
  COMPILE_OPTIONS "${kernel_level};-fno-math-errno;-fno-trapping-math;-fwrapv")

# The 8-bit loops are built for each instruction set. Without contraction, all give the same bits.
function(build_int8_loops name)
  set_property(SOURCE src/backend/cpu/int8/targets/${name}.cc APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=off ${ARGN})
endfunction()
build_int8_loops(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  build_int8_loops(avx2 -mavx2)
  build_int8_loops(avx_vnni -mavx2 -mavxvnni)
  build_int8_loops(avx512 -mavx512bw -mavx512vl -mavx512dq)
  build_int8_loops(avx512_vnni -mavx512bw -mavx512vl -mavx512dq -mavx512vnni)
endif()

file(GLOB image_sources CONFIGURE_DEPENDS src/io/image/*.cc src/io/iterators/image_records.cc)
set_source_files_properties(${image_sources} PROPERTIES COMPILE_OPTIONS "${kernel_level};-fno-trapping-math")
include(cmake/ImageCodecs.cmake)

precompile_standard_headers(runtime_objects)
# A precompiled header serves only the options that it was made with.
set_source_files_properties(${kernel_sources} ${image_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
compile_together(runtime_objects 20 "/src/(ops|io|ir|compiler|distributed|engine|runtime/(array|call|procedures|profiler))/")

include(cmake/CLibrary.cmake)
include(cmake/Install.cmake)

if(MXRT_PYTHON)
  include(cmake/PythonPackage.cmake)
endif()

if(MXRT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  if(MXRT_PYTHON)
    add_subdirectory(tests/cuda_driver)
  endif()
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/c_api)
  add_subdirectory(tests/fuzz)
endif()
