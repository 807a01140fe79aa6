# The benchmarks of the C interface, which call the shared library. `tools/bench` builds and runs them.
cmake_minimum_required(VERSION 3.20)
project(HeavisideBenchmarks LANGUAGES C CXX)

set(CMAKE_BUILD_TYPE Release)
set(HEAVISIDE_CARGO_TARGET_DIR "${CMAKE_CURRENT_SOURCE_DIR}/../../target" CACHE PATH "")
add_subdirectory(.. heaviside)
find_package(Vulkan REQUIRED)

add_executable(draws draws.cpp ../examples/emulator/console.cpp ../examples/emulator/host.cpp)
target_compile_features(draws PRIVATE cxx_std_20)
target_include_directories(draws PRIVATE ../examples/emulator)
target_link_libraries(draws PRIVATE Heaviside::shared Vulkan::Vulkan)

add_executable(translate translate.c)
target_link_libraries(translate PRIVATE Heaviside::shared)
