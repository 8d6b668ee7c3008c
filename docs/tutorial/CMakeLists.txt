cmake_minimum_required(VERSION 3.21)
project(matmul LANGUAGES HIP)

add_executable(matmul matmul.hip)

enable_testing()
add_test(NAME ones COMMAND matmul)
