# The extension module and its type stubs.

find_package(pybind11 3.0 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS python/bindings/*.cc)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE mxrt)
compile_together(_core 12 .cc$)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN")

if(SKBUILD)
  set(stubs ${CMAKE_BINARY_DIR}/_stubs)
  install(DIRECTORY ${stubs} DESTINATION mxnet)
  install(TARGETS _core LIBRARY DESTINATION mxnet)
else()
  # A development build is imported straight from python/.
  set(stubs ${PROJECT_SOURCE_DIR}/python/mxnet/_stubs)
  add_custom_command(TARGET _core POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink
      $<TARGET_FILE:_core> ${PROJECT_SOURCE_DIR}/python/mxnet/$<TARGET_FILE_NAME:_core>)
endif()
set_property(TARGET _core APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/write_stubs.py
  ${PROJECT_SOURCE_DIR}/python/mxnet/_operators.py ${PROJECT_SOURCE_DIR}/python/mxnet/_operator_docs.py)
add_custom_command(TARGET _core POST_BUILD
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/write_stubs.py $<TARGET_FILE_DIR:_core> ${stubs})
