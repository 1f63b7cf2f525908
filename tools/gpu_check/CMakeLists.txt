# Builds only the extension module, for this machine's Python, against the bundle's libraries.
cmake_minimum_required(VERSION 3.22)
project(mxrt_bindings LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources ${root}/python/bindings/*.cc)
pybind11_add_module(_core NO_EXTRAS ${sources})
include(${root}/cmake/CompileTime.cmake)
compile_together(_core 4 .cc$)
target_include_directories(_core PRIVATE ${root}/include ${root}/src)
# The search path in libmxrt.so is that of the machine that built it. Once the module has loaded
# all the bundle's libraries itself, that path is not consulted.
file(GLOB libraries ${BUNDLED_LIBRARIES}/*.so)
target_link_libraries(_core PRIVATE -Wl,--no-as-needed ${libraries})
