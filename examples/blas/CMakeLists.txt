cmake_minimum_required(VERSION 3.21)
project(norm LANGUAGES CXX HIP)

find_package(hipblas REQUIRED)

add_executable(norm norm.hip)
target_link_libraries(norm PRIVATE roc::hipblas)
