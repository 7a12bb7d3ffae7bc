# `make`, `make run` and `make test` each install what is missing first, on Debian and Ubuntu.

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
CLEAVECC := $(CARGO_TARGET_DIR)/release/cleavecc
LLVM := 22

CUDA_SOURCES = $(shell git ls-files '*.cu' '*.cuh' '*.h' '*.cpp' '*.c')
SCRIPTS = $(shell git ls-files '*.sh' .ci)

.PHONY: all run test lint clean bench-sass

all:
	@.ci/install build
	$(CARGO) build --release --locked --package cleavecc
	@$(CLEAVECC) --print-path toolkit >/dev/null 2>&1 || $(CLEAVECC) --install-toolkit

run: all
	$(CLEAVECC) samples/axpy.cu -o $(CARGO_TARGET_DIR)/axpy
	$(CARGO_TARGET_DIR)/axpy

test: all
	@.ci/install test
	CLEAVECC=$(CLEAVECC) $(CARGO) test --release --locked --workspace --no-fail-fast

lint: all
	@.ci/install lint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	clang-format-$(LLVM) --dry-run --Werror $(CUDA_SOURCES)
	shellcheck $(SCRIPTS)

clean:
	$(CARGO) clean

bench-sass: all
	CLEAVECC=$(CLEAVECC) $(CARGO) bench --locked --package cleave-tests --bench sass
