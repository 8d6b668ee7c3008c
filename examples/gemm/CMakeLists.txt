cmake_minimum_required(VERSION 3.21)
project(gemm LANGUAGES HIP)
set(CMAKE_HIP_STANDARD 17)

# Fail here, and not minutes into a build, if an arch that needs rocWMMA cannot have it.
find_package(rocmenv REQUIRED)
rocmenv_require(rocwmma ARCHS gfx1200 gfx1201)

add_library(gemm STATIC src/gemm.hip)
add_executable(gemm_check src/check.hip)
target_link_libraries(gemm_check PRIVATE gemm)
