cmake_minimum_required(VERSION 3.21)
project(probe LANGUAGES HIP)

add_executable(probe hip.hip)
# A list that may repeat an option, which target_compile_options would take out.
set_source_files_properties(hip.hip PROPERTIES COMPILE_OPTIONS "${PROBE_OPTIONS}")
