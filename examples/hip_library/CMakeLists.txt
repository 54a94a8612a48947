# A small HIP library with GoogleTest tests. Configure it with CXX=hipcc.
cmake_minimum_required(VERSION 3.22)
project(blas LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

add_library(blas blas.cpp)
target_compile_options(blas PRIVATE -g) # so that a memory error names its source line

enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)
add_executable(blas_tests blas_tests.cpp)
target_link_libraries(blas_tests blas GTest::gtest_main)
gtest_discover_tests(blas_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES RESOURCE_GROUPS gpus:1)
