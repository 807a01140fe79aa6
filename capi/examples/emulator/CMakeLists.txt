cmake_minimum_required(VERSION 3.20)
project(EmulatorExample LANGUAGES CXX)

find_package(Heaviside REQUIRED COMPONENTS vulkan)
find_package(Threads REQUIRED)
find_package(Vulkan REQUIRED)

# The emulator's own parts, which the tests and the benchmark of the C interface use too.
add_library(machine STATIC console.cpp host.cpp)
target_compile_features(machine PUBLIC cxx_std_20)
target_include_directories(machine PUBLIC . $<TARGET_PROPERTY:Heaviside::shared,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(machine PUBLIC Vulkan::Vulkan Threads::Threads)

add_executable(emulator main.cpp)
target_link_libraries(emulator PRIVATE machine Heaviside::shared)
