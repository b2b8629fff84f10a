#!/bin/sh
# Prints the flags that llama.cpp needs from this machine's C++ compiler: most often, none.
#
# GCC's _tile_loadconfig claims to read 8 bytes of its 64. GCC then drops the stores that configure AMX's tiles, and the
# first batch dies with "Illegal instruction". kpedge/engine/amx.py notices a build that was made without these flags.
macros=$(${CXX:-c++} -march=native -dM -E -x c++ /dev/null 2>/dev/null)
case $macros in
*__clang__*) ;;
*__AMX_INT8__*) echo "-fno-tree-dse -fno-dse" ;;
esac
