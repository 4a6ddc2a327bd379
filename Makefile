# `make demo` and `make test` install whatever they need. CMake does the building.
JOBS ?= $(shell nproc)
VENV ?= .venv
PYTHON = $(VENV)/bin/python

CCACHE = $(if $(shell command -v ccache),\
           -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING $(CCACHE)
CHECKED = -DTHALWEG_TESTS=ON -DTHALWEG_WERROR=ON -DPython_EXECUTABLE=$(abspath $(PYTHON))
C_FILES = $(shell find bench cli examples include python src tests \
                       -name '*.c' -o -name '*.h' -o -name '*.cpp')
CTEST = OMP_WAIT_POLICY=passive ctest --output-on-failure -j $(JOBS) --test-dir
CLANG = -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
SANITIZED = -DTHALWEG_SANITIZE=ON -DCMAKE_BUILD_TYPE=None

# test-clang and test-arm64 compile without optimising, and test only the kernels, unless FULL=1.
PORT = $(CHECKED) -DTHALWEG_MPI=OFF -DCMAKE_BUILD_TYPE=$(if $(FULL),Release,None)
KERNEL_TESTS = base|cd|descent|expr|fuzz|matrix|quantile|read_numbers|read_tables|risk
PORT_TESTS = $(if $(FULL),-E allocations,-R '$(KERNEL_TESTS)')
ARM64_ROOT = build-arm64/root

FUZZ_TARGETS ?= csv libsvm expr model fit
FUZZ_SECONDS ?= 600

.PHONY: all demo test lint format test-c test-python test-install test-clang test-arm64
.PHONY: test-allocations fuzz bench tools dev-tools dev-build sanitized-build clean
.NOTPARALLEL:

all: tools
	$(CONFIGURE) -B build
	cmake --build build -j $(JOBS)

demo: all
	examples/demo.sh build/thalweg

test: lint test-c test-python test-install test-clang test-arm64

lint: dev-build
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(PYTHON) scripts/tidy.py build $(filter-out %.h,$(C_FILES))

format: dev-tools
	clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format

test-c: sanitized-build
	$(CTEST) build-sanitized

# Several test processes share the cores, so their idle threads must not spin.
test-python: dev-build
	OMP_WAIT_POLICY=passive $(PYTHON) -m pytest -q -n $(JOBS) --dist loadfile

test-install: dev-build
	PYTHON=$(PYTHON) scripts/check-install build

test-clang: dev-tools
	$(CONFIGURE) -B build-clang $(PORT) $(CLANG)
	cmake --build build-clang -j $(JOBS)
	$(CTEST) build-clang $(PORT_TESTS)

test-arm64: dev-tools $(ARM64_ROOT)/unpacked
	@scripts/install-packages arm64
	$(CONFIGURE) -B build-arm64 $(PORT) -DCMAKE_TOOLCHAIN_FILE=cmake/Arm64.cmake \
	    -DCMAKE_FIND_ROOT_PATH=$(abspath $(ARM64_ROOT)) -DTHALWEG_FLAGS_baseline=-O3
	cmake --build build-arm64 -j $(JOBS)
	$(CTEST) build-arm64 $(PORT_TESTS)

test-allocations: export HERE = $(abspath tests/faults)
test-allocations: sanitized-build
	cd build-sanitized/tests/faults && ./fail_allocations every $$HERE/commands && \
	    ./fail_allocations routes $$HERE/spilling-commands

fuzz: dev-tools
	@scripts/install-packages fuzz
	$(CONFIGURE) -B build-fuzz $(CHECKED) $(CLANG) $(SANITIZED) -DTHALWEG_FUZZ=ON
	cmake --build build-fuzz -j $(JOBS) --target $(addprefix fuzz_,$(FUZZ_TARGETS))
	for target in $(FUZZ_TARGETS); do tests/fuzz/run $$target $(FUZZ_SECONDS) || exit; done

bench: dev-build
	$(PYTHON) -m bench $(WORKLOADS)

tools:
	@scripts/install-packages build

dev-tools: $(VENV)/installed
	@scripts/install-packages build test

$(VENV)/installed: requirements-dev.txt
	@scripts/install-packages build test
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r requirements-dev.txt
	touch $@

dev-build: dev-tools
	$(CONFIGURE) -B build $(CHECKED)
	cmake --build build -j $(JOBS)

sanitized-build: dev-tools
	$(CONFIGURE) -B build-sanitized $(CHECKED) $(SANITIZED)
	cmake --build build-sanitized -j $(JOBS)

$(ARM64_ROOT)/unpacked: scripts/arm64-libraries
	scripts/arm64-libraries $(ARM64_ROOT)
	touch $@

clean:
	rm -rf build build-arm64 build-clang build-fuzz build-sanitized dist
