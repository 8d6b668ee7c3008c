include("${CMAKE_CURRENT_LIST_DIR}/RocmenvRequire.cmake")
