cmake_minimum_required(VERSION 3.21)
# hip's package looks for Threads, which needs a host language.
project(probe LANGUAGES CXX HIP)

add_executable(probe hip.hip)
# A list that may repeat an option, which target_compile_options would take out.
set_source_files_properties(hip.hip PROPERTIES COMPILE_OPTIONS "${PROBE_OPTIONS}")

find_package(hip CONFIG REQUIRED)
target_link_libraries(probe PRIVATE hip::host)

foreach(package IN LISTS PROBE_PACKAGES)
  find_package(${package} CONFIG REQUIRED)
endforeach()

foreach(target IN LISTS PROBE_TARGETS)
  # Some leave it to the caller to find OpenMP or MPI, which are no part of ROCm.
  get_target_property(needs ${target} INTERFACE_LINK_LIBRARIES)
  set(usable TRUE)
  foreach(need IN LISTS needs)
    if(need MATCHES "^(OpenMP|MPI)::")
      find_package(${CMAKE_MATCH_1} QUIET COMPONENTS CXX)
      if(NOT TARGET ${need})
        set(usable FALSE)
      endif()
    endif()
  endforeach()
  if(usable)
    target_link_libraries(probe PRIVATE ${target})
  endif()
endforeach()
