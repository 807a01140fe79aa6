cmake_minimum_required(VERSION 3.20)
project(RecompilerExample LANGUAGES C)

# An installed Heaviside would be find_package(Heaviside REQUIRED) instead.
set(HEAVISIDE_VULKAN OFF CACHE BOOL "")
add_subdirectory(../.. heaviside)

add_executable(recompiler main.c)
target_compile_features(recompiler PRIVATE c_std_99)
target_link_libraries(recompiler PRIVATE Heaviside::static)
