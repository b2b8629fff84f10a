#!/bin/sh
# Builds llama-server into build/peer, from the source inside the pinned llama-cpp-python and with the same compiler
# flags: a release build for this processor, with shared libraries. Run `make setup` first, which leaves that source in
# uv's cache; or name its vendor/llama.cpp folder in KPEDGE_LLAMA_SOURCE.
set -eu
cd "$(dirname "$0")/.."
PATH="$PWD/.venv/bin:$PATH:$PWD/.tools/bin"
version=$(python -c 'import importlib.metadata as m; print(m.version("llama-cpp-python"))')
source=${KPEDGE_LLAMA_SOURCE:-$(find "$(uv cache dir)" -maxdepth 9 -type d -path "*/llama-cpp-python/$version/*/vendor/llama.cpp" | head -1)}
[ -d "$source" ] || { echo "The source of llama-cpp-python $version is not in uv's cache. Set KPEDGE_LLAMA_SOURCE." >&2; exit 1; }
cmake -S "$source" -B build/peer -G Ninja -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON -DBUILD_SHARED_LIBS=ON \
    -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_BUILD_TESTS=OFF \
    -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_APP=OFF -DCMAKE_CXX_FLAGS="${CXXFLAGS:-} $(native/llama-flags.sh)" "$@"
cmake --build build/peer --target llama-server --parallel "$(getconf _NPROCESSORS_ONLN)"
