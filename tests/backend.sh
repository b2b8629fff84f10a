#!/usr/bin/env bash
# Runs the engine, steering and pack tests on a GPU back end. It is built under build/, and .venv stays as it is.
#
#     tests/backend.sh vulkan|cuda|metal [pytest's options]
#
# Without a GPU, Mesa's software driver serves for Vulkan: set GGML_VK_VISIBLE_DEVICES=0 and add --tiny-only.
set -euo pipefail
cd "$(dirname "$0")/.."

backend=${1:-}
case $backend in
vulkan | cuda | metal) shift ;;
*) echo "Usage: tests/backend.sh vulkan|cuda|metal [pytest's options]" >&2 && exit 2 ;;
esac

make --no-print-directory setup
export PATH="$PWD/.venv/bin:$PATH"
source=$(python -c 'from tests.support import find_llama_source; print(find_llama_source() or "")')
[ -n "$source" ] || { echo "Set KPEDGE_LLAMA_SOURCE: see CONTRIBUTING.md." >&2 && exit 1; }

# shellcheck disable=SC2086 # CMAKE_ARGS holds several.
cmake -S "$source" -B "build/$backend" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON \
    -DCMAKE_CXX_FLAGS="${CXXFLAGS:-} $(native/llama-flags.sh)" \
    -DLLAMA_BUILD_{COMMON,TESTS,TOOLS,EXAMPLES,APP}=OFF "-DGGML_$(tr '[:lower:]' '[:upper:]' <<<"$backend")=ON" ${CMAKE_ARGS:-}
cmake --build "build/$backend" --target llama --parallel "$(getconf _NPROCESSORS_ONLN)"

LLAMA_CPP_LIB_PATH="$PWD/build/$backend/bin" KPEDGE_TEST_BACKEND=$backend python -m pytest \
    tests/engine tests/kv tests/styles tests/shrink tests/answer/test_{families,turn,reuse,session,sharing}.py "$@"
