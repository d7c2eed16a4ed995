cmake_minimum_required(VERSION 3.22)
project(classifier LANGUAGES CXX)

find_package(enginebench 0.1 REQUIRED)
add_executable(classifier classifier.cpp)
target_link_libraries(classifier PRIVATE enginebench::enginebench)
