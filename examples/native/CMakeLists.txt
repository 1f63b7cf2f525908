# cmake -S examples/native -B build-examples -Dmxnet_DIR="$(python -m mxnet --cmake-dir)"
cmake_minimum_required(VERSION 3.16)
project(mxrt_examples LANGUAGES C CXX)

if(NOT TARGET mxnet::mxnet)
  find_package(mxnet 1.9 REQUIRED)
endif()

add_executable(predict_c predict.c)
add_executable(predict_cpp predict.cc)
add_executable(train train.cc)
foreach(example predict_c predict_cpp train)
  target_link_libraries(${example} PRIVATE mxnet::mxnet)
endforeach()
