# `make`, `make run` and `make test` each install what is missing first, on Debian and Ubuntu.

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
CLEAVECC := $(CARGO_TARGET_DIR)/release/cleavecc
FUZZ_SECONDS ?= 600
LLVM := 22
RUN := CLEAVECC=$(CLEAVECC) $(CARGO) run --quiet --release --locked --package cleave-tests --bin
# Builds each program in a folder with some flags, and runs it on the CPU device.
time_each = for source in $(1)/*.cu; do \
    $(CLEAVECC) -O2 -std=c++17 -gencode arch=compute_90a,code=sm_90a $$source $(2) -o $(CARGO_TARGET_DIR)/bench && \
    CLEAVE_DEVICE=cpu $(CARGO_TARGET_DIR)/bench || exit; done

CUDA_SOURCES = $(shell git ls-files '*.cu' '*.cuh' '*.h' '*.cpp' '*.c')
PAGE_SOURCES = $(shell git ls-files '*.js' '*.css')
PAGE_TOOLS := tests/page/node_modules/.bin
PYTHON_TOOLS := $(abspath $(CARGO_TARGET_DIR))/python/bin
PYTHON_SOURCES := driver/python
SCRIPTS = $(shell git ls-files '*.sh' .ci)

.PHONY: all libraries run test test-install test-newest fuzz lint dist wheel gpu-bundle bench-compile bench-cpu bench-sass bench-scheduler bench-check bench-page bench-blas bench-cliffs clean soak endurance

all:
	@.ci/install build
	$(CARGO) build --release --locked --package cleavecc
	@$(CLEAVECC) --print-path toolkit >/dev/null 2>&1 || $(CLEAVECC) --install-toolkit

run: all
	$(CLEAVECC) samples/axpy.cu -o $(CARGO_TARGET_DIR)/axpy
	$(CARGO_TARGET_DIR)/axpy

# The headers that tests of the libraries need.
libraries: all
	@cd "$$($(CLEAVECC) --print-path toolkit)/include" && ls cublas_v2.h cufft.h nvrtc.h >/dev/null 2>&1 || \
	    $(abspath $(CLEAVECC)) --install-library cublas,cufft,nvrtc

test: libraries $(PYTHON_TOOLS)
	@.ci/install test
	PATH=$$PATH:$(PYTHON_TOOLS) CLEAVECC=$(CLEAVECC) $(CARGO) test --release --locked --workspace --no-fail-fast
	$(MAKE) $(PAGE_TOOLS)
	CLEAVECC=$(CLEAVECC) node --test tests/page/page.test.js

test-install: dist wheel
	@.ci/install root
	tests/install.sh $(ONLY)

test-newest: all
	@.ci/install test
	tests/newest.sh $(CLEAVECC) $(ONLY)

fuzz: all
	@command -v cargo-fuzz >/dev/null || $(CARGO) install --locked cargo-fuzz
	tests/fuzz/run.sh $(CLEAVECC) $(FUZZ_SECONDS) $(ONLY)

lint: all $(PYTHON_TOOLS)
	@.ci/install lint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	clang-format-$(LLVM) --dry-run --Werror $(CUDA_SOURCES)
	.ci/tidy $(CLEAVECC)
	shellcheck --external-sources $(SCRIPTS)
	$(PYTHON_TOOLS)/ruff format --no-cache --check $(PYTHON_SOURCES)
	$(PYTHON_TOOLS)/ruff check --no-cache $(PYTHON_SOURCES)
	cd $(PYTHON_SOURCES) && $(PYTHON_TOOLS)/mypy --cache-dir $(PYTHON_TOOLS)/../mypy .
	$(MAKE) $(PAGE_TOOLS)
	$(PAGE_TOOLS)/prettier --check --print-width 100 $(PAGE_SOURCES)
	$(PAGE_TOOLS)/eslint --config tests/page/eslint.config.js $(filter %.js,$(PAGE_SOURCES))
	$(PAGE_TOOLS)/tsc --project tests/page

$(PAGE_TOOLS): tests/page/package-lock.json
	npm ci --prefix tests/page --no-audit --no-fund

$(PYTHON_TOOLS): tests/requirements.txt
	@.ci/install python
	python3 -m venv $(@D)
	$@/pip install --quiet --requirement $<
	touch $@

dist wheel: all $(PYTHON_TOOLS)
	PYTHONPATH=$(PYTHON_SOURCES) $(PYTHON_TOOLS)/python -B -m packaging_tools $@ $(CLEAVECC) $(CARGO_TARGET_DIR)

gpu-bundle: libraries
	$(CARGO) build --release --locked --package cleave-vm --example compare-forms
	$(RUN) gpu-bundle -- $(CARGO_TARGET_DIR)/gpu-bundle.tar.gz \
	    $(CARGO_TARGET_DIR)/release/examples/compare-forms $(ONLY)

bench-compile: all
	$(RUN) bench-compile -- $(ONLY)

soak: all
	$(RUN) soak -- $(or $(SEED),1000) $(or $(COUNT),5000)

endurance: libraries
	$(CLEAVECC) -shared -Xcompiler -fPIC -DFACTOR=3 tests/runtime/Inputs/library.cu -o $(CARGO_TARGET_DIR)/endurance.so
	$(CLEAVECC) -O2 tests/bench/endurance/main.cu -lcublas -o $(CARGO_TARGET_DIR)/endurance
	CLEAVE_DEVICE=cpu $(CARGO_TARGET_DIR)/endurance $(abspath $(CARGO_TARGET_DIR))/endurance.so $(or $(MINUTES),30)

bench-cpu: all
	$(RUN) bench-cpu -- $(ONLY)

bench-sass: all
	$(RUN) bench-sass -- $(OURS) $(NVCC)

bench-scheduler: all
	$(RUN) bench-scheduler

bench-check: all
	$(RUN) bench-check

bench-page: all $(PAGE_TOOLS)
	CLEAVECC=$(CLEAVECC) node tests/page/bench.js

bench-blas: libraries
	@.ci/install bench
	$(call time_each,tests/bench/blas,-lcublas -lopenblas)

bench-cliffs: all
	$(call time_each,tests/bench/cliffs)

clean:
	$(CARGO) clean
