cmake_minimum_required(VERSION 3.21)
project(kpedge_project LANGUAGES C CXX)

if(SKBUILD)
  set(BUILD_SHARED_LIBS ON)
endif()

add_subdirectory(native)

if(SKBUILD)
  install(TARGETS kpedge LIBRARY DESTINATION kpedge/kv RUNTIME DESTINATION kpedge/kv)
  install(FILES models/catalog.toml DESTINATION kpedge/hub)
  install(FILES examples/handbook.md DESTINATION kpedge/tui)
endif()
