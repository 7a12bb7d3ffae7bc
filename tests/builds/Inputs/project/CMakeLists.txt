cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES CXX CUDA)
find_package(CUDAToolkit 13 REQUIRED)
enable_testing()

add_library(separable STATIC scale.cu apply.cu)
set_target_properties(separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

add_library(dynamic SHARED increment.cu)
set_target_properties(dynamic PROPERTIES CUDA_ARCHITECTURES "80;90-virtual" CUDA_RUNTIME_LIBRARY Shared)
target_compile_options(dynamic PRIVATE -Wall --use_fast_math)

add_executable(report report.cu)
set_target_properties(report PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_STANDARD 17)
target_link_libraries(report PRIVATE separable)
add_test(NAME separable COMMAND report)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE dynamic CUDA::cudart)
add_test(NAME dynamic COMMAND host)
