cmake_minimum_required(VERSION 3.20)
project(HeavisideTests LANGUAGES CXX)

find_package(Heaviside REQUIRED COMPONENTS vulkan)
add_subdirectory(../examples/emulator example)

add_executable(graphics graphics.cpp)
target_link_libraries(graphics PRIVATE machine Heaviside::static)

# Only so that it goes on compiling.
add_library(draws OBJECT ../benches/draws.cpp)
target_link_libraries(draws PRIVATE machine)
