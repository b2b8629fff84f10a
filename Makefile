# `make tui`, `make demo` and `make test` need only Python, make and a C++ compiler. All that they install stays in this folder,
# but for uv's cache and the models.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
UV := $(or $(shell command -v uv),$(CURDIR)/.tools/bin/uv)
NATIVE := $(wildcard native/include/* native/src/*)
# As a setting, they are a part of the key of uv's cache, so a build without them is not used again.
LLAMA_FLAGS = $(shell CXX="$(CXX)" native/llama-flags.sh)
SETTING := --config-settings-package llama-cpp-python:
# Builds libllama and ggml alone, in a third of the time of the default build.
LLAMA = $(SETTING)build.targets=llama $(SETTING)install.targets=install/local $(SETTING)cmake.define.CMAKE_SKIP_INSTALL_ALL_DEPENDENCY=ON
LLAMA += $(if $(LLAMA_FLAGS),$(SETTING)'cmake.define.CMAKE_CXX_FLAGS=$(strip $(CXXFLAGS) $(LLAMA_FLAGS))')
# onnxruntime, which OCR needs, is not made for Intel Macs.
EXTRAS := $(if $(filter Darwin-x86_64,$(shell uname -s)-$(shell uname -m)),serve,ocr,serve)

.PHONY: tui demo train test test-arm fuzz lint format setup wheel constraints compiler cpu cuda metal vulkan

demo: setup
	@$(BIN)/python examples/demo.py

tui: setup
	@$(BIN)/kpedge

test: setup
	$(BIN)/cmake -S native -B build/native --log-level=WARNING $(NATIVE_FLAGS)
	$(BIN)/cmake --build build/native --parallel 2
	$(BIN)/ctest --test-dir build/native --output-on-failure
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

# With pip, since its settings are where people choose a build of torch. TORCH can name a version.
train: setup
	$(UV) pip install --quiet --python $(BIN)/python pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'kpedge[train]' $(TORCH)

# Leaves in dist all that an install without a compiler needs. It does not use .venv.
wheel: | $(UV) compiler
	$(UV) run --quiet release/build.py wheel

# Builds llama.cpp again, for that back end. uv's cache would ignore the flags.
SETTINGS_cpu := $(SETTING)'cmake.define.CMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/native/no-metal.cmake'
FLAGS_cuda := -DGGML_CUDA=ON
FLAGS_metal := -DGGML_METAL=ON
FLAGS_vulkan := -DGGML_VULKAN=ON
NEEDS_cuda := command -v nvcc >/dev/null || { echo "Install the CUDA toolkit, put its nvcc on the PATH, and run make again." >&2; exit 1; }
NEEDS_metal := test "$$(uname -sm)" = "Darwin arm64" || { echo "Metal needs Apple Silicon. Try make cuda or make vulkan." >&2; exit 1; }
NEEDS_vulkan := command -v glslc >/dev/null || { echo "Install the Vulkan SDK (docs/backends.md), and run make again." >&2; exit 1; }
cpu cuda metal vulkan: | $(UV) compiler
	@$(or $(NEEDS_$@),true)
	@test -x $(BIN)/python || $(UV) venv --quiet .venv
	CMAKE_ARGS="$(FLAGS_$@) $$CMAKE_ARGS" $(UV) pip install --python $(BIN)/python --no-cache --no-deps --reinstall --constraints constraints.txt $(LLAMA) $(SETTINGS_$@) llama-cpp-python
	@$(MAKE) --no-print-directory setup
	$(BIN)/kpedge doctor

# The NEON kernels, from an x86 machine. Needs Debian's g++-aarch64-linux-gnu and qemu-user.
test-arm: setup
	$(BIN)/cmake -S native -B build/arm --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
		-DCMAKE_EXE_LINKER_FLAGS=-static -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64
	$(BIN)/cmake --build build/arm --parallel 2
	$(BIN)/ctest --test-dir build/arm --output-on-failure

# Needs Clang with libFuzzer. What it has found stays in build/fuzz for the next run.
FUZZ_SECONDS ?= 60
fuzz: setup
	$(BIN)/cmake -S native -B build/fuzz --log-level=WARNING -DKPEDGE_FUZZ=ON -DKPEDGE_BUILD_TESTS=OFF \
		-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
	$(BIN)/cmake --build build/fuzz --parallel 2
	mkdir -p build/fuzz/corpus build/fuzz/packs
	cp tests/fixtures/*.kpack build/fuzz/packs
	cd build/fuzz/corpus && ../fuzz_seeds
	cd build/fuzz && ./fuzz_blob corpus -max_total_time=$(FUZZ_SECONDS)
	cd build/fuzz && ./fuzz_pack packs -max_total_time=$(FUZZ_SECONDS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/clang-format --dry-run --Werror $(NATIVE) native/tests/* native/examples/*.cpp

format: setup
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(NATIVE) native/tests/* native/examples/*.cpp

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt CMakeLists.txt native/CMakeLists.txt $(NATIVE) | $(UV) compiler
	@echo "Setting up. The first time, this compiles llama.cpp, which takes a few minutes."
	@test -x $(BIN)/python || $(UV) venv --quiet .venv
	$(UV) pip install --quiet --python $(BIN)/python --constraints constraints.txt $(LLAMA) --editable '.[$(EXTRAS)]' --group dev
	@$(BIN)/python -m compileall -q kpedge
	@touch $@

$(CURDIR)/.tools/bin/uv: | compiler
	@$(PYTHON) -m venv .tools >/dev/null || { echo "Install Python with its venv module (on Debian or Ubuntu: sudo apt install python3-venv), then run make again." >&2; exit 1; }
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv

compiler:
	@echo 'int main() {}' | $(CXX) -x c++ -std=c++17 -o /dev/null - >/dev/null 2>&1 || { echo "kpedge needs a C++ compiler: install one with 'xcode-select --install' (macOS), 'sudo apt install build-essential' (Debian, Ubuntu) or 'sudo dnf install gcc-c++' (Fedora), then run make again." >&2; exit 1; }

# Pins the newest versions that pyproject.toml allows.
constraints: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --upgrade --no-header --no-annotate pyproject.toml --extra ocr --extra serve --group dev -o constraints.txt
