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

.PHONY: all demo test lint format test-c test-python test-install bench tools dev-tools dev-build clean
.NOTPARALLEL:

all: tools
	$(CONFIGURE) -B build
	cmake --build build -j $(JOBS)

demo: all
	examples/demo.sh build/thalweg

test: lint test-c test-python test-install

lint: dev-build
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(PYTHON) scripts/tidy.py build $(filter-out %.h,$(C_FILES))

format: dev-tools
	clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format

test-c: dev-tools
	$(CONFIGURE) -B build-sanitized $(CHECKED) -DTHALWEG_SANITIZE=ON -DCMAKE_BUILD_TYPE=None
	cmake --build build-sanitized -j $(JOBS)
	OMP_WAIT_POLICY=passive ctest --test-dir build-sanitized --output-on-failure -j $(JOBS)

# Several test processes share the cores, so their idle threads must not spin.
test-python: dev-build
	OMP_WAIT_POLICY=passive $(PYTHON) -m pytest -q -n $(JOBS) --dist loadfile

test-install: dev-build
	PYTHON=$(PYTHON) scripts/check-install build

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

clean:
	rm -rf build build-sanitized dist
