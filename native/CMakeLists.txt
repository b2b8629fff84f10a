cmake_minimum_required(VERSION 3.21)
project(kpedge LANGUAGES C CXX)

option(KPEDGE_BUILD_TESTS "Build the tests" ON)
option(KPEDGE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(KPEDGE_FUZZ "Build the libFuzzer target, with the sanitizers; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion)
  # Fused multiply-adds would round differently from one processor to the next.
  add_compile_options(-ffp-contract=off)
endif()
if(KPEDGE_FUZZ)
  add_compile_options(-g -fsanitize=fuzzer-no-link)
endif()
if(KPEDGE_SANITIZE OR KPEDGE_FUZZ)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

set(KERNELS src/kernels.cpp src/kernels_avx2.cpp src/kernels_neon.cpp)
add_library(kpedge
  src/api.cpp src/blob.cpp src/compare.cpp src/finite.cpp src/layout.cpp src/stretch.cpp src/values.cpp ${KERNELS})
target_include_directories(kpedge PUBLIC include)
target_compile_features(kpedge PRIVATE cxx_std_17)
set_target_properties(kpedge PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  POSITION_INDEPENDENT_CODE ON)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(kpedge PRIVATE KPEDGE_EXPORTS)
endif()

function(kpedge_program name)
  add_executable(${name} tests/${name}.cpp ${ARGN})
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_link_libraries(${name} PRIVATE kpedge)
endfunction()

if(KPEDGE_BUILD_TESTS)
  enable_testing()
  kpedge_program(state_test tests/header_is_c.c)
  kpedge_program(steer_test)
  kpedge_program(kernels_test)
  target_include_directories(kernels_test PRIVATE src)
  if(BUILD_SHARED_LIBS)
    target_sources(kernels_test PRIVATE ${KERNELS})  # A shared library hides them.
  endif()
  foreach(name state steer kernels)
    add_test(NAME ${name} COMMAND ${name}_test)
  endforeach()
endif()

if(KPEDGE_FUZZ)
  kpedge_program(fuzz_seeds)
  kpedge_program(fuzz_blob)
  target_link_options(fuzz_blob PRIVATE -fsanitize=fuzzer)
endif()
