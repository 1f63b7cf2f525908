# libmxnet.so, which is the C ABI over the runtime in libmxrt.so, and the header of C++ operators.

file(GLOB c_api_sources CONFIGURE_DEPENDS src/c_api/*.cc)
add_library(c_api_objects OBJECT ${c_api_sources})
target_link_libraries(c_api_objects PRIVATE mxrt)
set_source_files_properties(src/c_api/absent.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
compile_together(c_api_objects 30 .cc$)

set(export_map ${PROJECT_SOURCE_DIR}/src/c_api/exports.map)
add_library(mxnet SHARED)
target_link_libraries(mxnet PRIVATE c_api_objects mxrt)
target_include_directories(mxnet INTERFACE include ${PROJECT_BINARY_DIR}/include)
target_link_options(mxnet PRIVATE
  LINKER:--version-script=${export_map} LINKER:-Bsymbolic-functions ${strict_linking})
set_target_properties(mxnet PROPERTIES LINK_DEPENDS ${export_map})
# A wheel cannot hold links, so there the soname is the file's name, as it is in 1.9.1.
if(NOT SKBUILD)
  set_target_properties(mxnet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
endif()

set(operators_header ${PROJECT_BINARY_DIR}/include/mxnet/operators.h)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/mxnet)
add_executable(write_operators cmake/write_operators.cc)
target_link_libraries(write_operators PRIVATE mxrt)
add_custom_command(OUTPUT ${operators_header}
  COMMAND write_operators ${operators_header} DEPENDS write_operators)
add_custom_target(operators_header DEPENDS ${operators_header})
add_dependencies(mxnet operators_header)

if(MXRT_STATIC)
  # As one object, since a linker would drop the operators, which nothing refers to by name.
  set(objects "$<FILTER:$<TARGET_OBJECTS:runtime_objects>,EXCLUDE,gch$>"
    "$<FILTER:$<TARGET_OBJECTS:c_api_objects>,EXCLUDE,gch$>")
  add_custom_command(OUTPUT mxnet.o COMMAND ${CMAKE_LINKER} -r -o mxnet.o ${objects}
    DEPENDS runtime_objects c_api_objects ${objects} COMMAND_EXPAND_LISTS)
  add_library(mxnet_static STATIC ${PROJECT_BINARY_DIR}/mxnet.o)
  set_target_properties(mxnet_static PROPERTIES OUTPUT_NAME mxnet LINKER_LANGUAGE CXX)
endif()
