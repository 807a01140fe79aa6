# Builds the C libraries with Cargo. Install it for find_package(Heaviside) and pkg-config, or use add_subdirectory.
cmake_minimum_required(VERSION 3.20)

file(STRINGS include/heaviside/recompiler.h version REGEX "^#define HV_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(Heaviside VERSION ${version} LANGUAGES C)

option(HEAVISIDE_VULKAN "Build the graphics context and the disk cache, and not only the recompiler" ON)
set(HEAVISIDE_CARGO_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(HEAVISIDE_CARGO_TARGET "" CACHE STRING "Rust's name of the target when cross-compiling, such as aarch64-linux-android")
set(HEAVISIDE_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(HEAVISIDE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)

set(arguments --locked --package heaviside-capi --profile ${HEAVISIDE_CARGO_PROFILE})
set(headers include/heaviside/recompiler.h)
if(HEAVISIDE_VULKAN)
    list(APPEND headers include/heaviside/heaviside.h)
else()
    list(APPEND arguments --no-default-features)
endif()
if(HEAVISIDE_CARGO_TARGET)
    list(APPEND arguments --target ${HEAVISIDE_CARGO_TARGET})
endif()
string(REGEX REPLACE "^dev$" debug profile_folder ${HEAVISIDE_CARGO_PROFILE})
cmake_path(APPEND HEAVISIDE_CARGO_TARGET_DIR ${HEAVISIDE_CARGO_TARGET} ${profile_folder} OUTPUT_VARIABLE built)

include(cmake/HeavisideTargets.cmake)
heaviside_targets("${CMAKE_CURRENT_SOURCE_DIR}/include" "${built}" "${built}" GLOBAL)
add_custom_target(heaviside_cargo ALL
    COMMAND "${HEAVISIDE_CARGO}" build ${arguments} --target-dir "${HEAVISIDE_CARGO_TARGET_DIR}"
    BYPRODUCTS ${heaviside_libraries} ${heaviside_dll}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)
add_dependencies(Heaviside::static heaviside_cargo)
add_dependencies(Heaviside::shared heaviside_cargo)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Heaviside")
configure_package_config_file(cmake/HeavisideConfig.cmake.in HeavisideConfig.cmake
    INSTALL_DESTINATION "${package_folder}"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(HeavisideConfigVersion.cmake COMPATIBILITY ExactVersion)

# The file finds the rest from where it lies, so the installation can be moved.
file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM heaviside_system_libraries PREPEND -l OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
configure_file(cmake/heaviside.pc.in heaviside.pc @ONLY)

install(FILES ${headers} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/heaviside")
install(FILES ${heaviside_libraries} DESTINATION "${CMAKE_INSTALL_LIBDIR}")
if(heaviside_dll)
    install(PROGRAMS ${heaviside_dll} DESTINATION "${CMAKE_INSTALL_BINDIR}")
endif()
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/heaviside.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES cmake/HeavisideTargets.cmake "${CMAKE_CURRENT_BINARY_DIR}/HeavisideConfig.cmake"
    "${CMAKE_CURRENT_BINARY_DIR}/HeavisideConfigVersion.cmake" DESTINATION "${package_folder}")
