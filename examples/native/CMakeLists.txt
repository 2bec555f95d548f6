cmake_minimum_required(VERSION 3.15)
project(native CXX)

find_package(Stepscope REQUIRED)
add_executable(native main.cc)
target_link_libraries(native PRIVATE Stepscope::marks)
