cmake_minimum_required(VERSION 3.21)
project(kpedge LANGUAGES C CXX)

option(KPEDGE_BUILD_TESTS "Build the tests" ON)
option(KPEDGE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion)
endif()
if(KPEDGE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(kpedge src/api.cpp src/blob.cpp src/compare.cpp src/finite.cpp src/layout.cpp src/stretch.cpp)
target_include_directories(kpedge PUBLIC include)
target_compile_features(kpedge PRIVATE cxx_std_17)
set_target_properties(kpedge PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  POSITION_INDEPENDENT_CODE ON)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(kpedge PRIVATE KPEDGE_EXPORTS)
endif()

if(KPEDGE_BUILD_TESTS)
  enable_testing()
  add_executable(state_test tests/state_test.cpp tests/header_is_c.c)
  target_compile_features(state_test PRIVATE cxx_std_17)
  target_link_libraries(state_test PRIVATE kpedge)
  add_test(NAME state COMMAND state_test)
endif()
