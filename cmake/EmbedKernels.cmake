# Turns each GPU source into a C++ string literal, NAME.inc, for NVRTC to compile at run time.

file(GLOB gpu_sources CONFIGURE_DEPENDS src/backend/cuda/kernels/* src/base/philox.h
  src/ops/routines/*.h)
list(FILTER gpu_sources EXCLUDE REGEX "/routines/(run|team).h$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gpu_sources})
foreach(path IN LISTS gpu_sources)
  file(READ ${path} text)
  string(REPLACE "#pragma once" "" text "${text}")
  cmake_path(GET path STEM name)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endforeach()
target_include_directories(runtime_objects PRIVATE ${PROJECT_BINARY_DIR}/embedded)
