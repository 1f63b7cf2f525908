# Defines mxrt::dnnl, mxrt::blas and mxrt::json. With MXRT_PYPI_DEPENDENCIES they come from the
# wheels that pyproject.toml names; otherwise from the system or CMAKE_PREFIX_PATH.

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

if(MXRT_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
if(MXRT_PYPI_DEPENDENCIES)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  foreach(list prefixes licenses)
    execute_process(
      COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/wheel_prefixes.py ${list}
      OUTPUT_VARIABLE wheel_${list} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  list(PREPEND CMAKE_PREFIX_PATH ${wheel_prefixes})
endif()

find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl_version.h REQUIRED)
find_library(DNNL_LIBRARY NAMES libdnnl.so.3 REQUIRED)
file(STRINGS ${DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_config.h dnnl_uses_openmp
  REGEX "#define DNNL_CPU_RUNTIME DNNL_RUNTIME_OMP")
if(NOT dnnl_uses_openmp)
  message(FATAL_ERROR "The oneDNN in ${DNNL_INCLUDE_DIR} must be built for OpenMP, to share our threads.")
endif()

find_library(BLAS_LIBRARY NAMES scipy_openblas openblas REQUIRED)
find_path(BLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)

function(mxrt_import name include_dir)
  add_library(mxrt::${name} INTERFACE IMPORTED)
  target_include_directories(mxrt::${name} INTERFACE ${include_dir})
  target_link_libraries(mxrt::${name} INTERFACE ${ARGN})
endfunction()

mxrt_import(dnnl ${DNNL_INCLUDE_DIR} ${DNNL_LIBRARY})
mxrt_import(blas ${BLAS_INCLUDE_DIR} ${BLAS_LIBRARY})
mxrt_import(json ${JSON_INCLUDE_DIR})
if(BLAS_LIBRARY MATCHES "scipy_openblas")
  target_compile_definitions(mxrt::blas INTERFACE MXRT_SCIPY_OPENBLAS)
endif()
