# An app's own project: it finds kpedge and llama.cpp where they are installed (CMAKE_PREFIX_PATH).
cmake_minimum_required(VERSION 3.21)
project(kpedge_example LANGUAGES CXX)

find_package(kpedge 0.1 REQUIRED)
find_path(LLAMA_INCLUDE_DIR llama.h REQUIRED)
find_path(GGML_INCLUDE_DIR ggml.h REQUIRED)
find_library(LLAMA_LIBRARY llama REQUIRED)

add_executable(ask ask.cpp)
target_compile_features(ask PRIVATE cxx_std_17)
target_include_directories(ask PRIVATE ${LLAMA_INCLUDE_DIR} ${GGML_INCLUDE_DIR})
target_link_libraries(ask PRIVATE kpedge::kpedge ${LLAMA_LIBRARY})
