# Building needs Rust and a C++ compiler. `make test`, `make lint` and `make release` fetch their own
# tools into .tools/, with micromamba; .ci/run lists the system's packages that they use.

RELEASE := target/release
BUILT := $(RELEASE)/built
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
ARCH := $(shell uname -m)
PREFIX ?= /usr/local
DIST := build
CFLAGS ?= -O2
WARNINGS := -Wall -Wextra -Werror
MAMBA ?= micromamba
JULIA ?= julia
MAVEN_INSTALL = mvn -Dmaven.test.skip "-Dcuplus.library=$(abspath $(RELEASE))/libcuplus.so" $(MAVEN_FLAGS) install
CROSS_x86_64 := gxx_impl_linux-64=12 sysroot_linux-64=2.17
CROSS_aarch64 := gxx_impl_linux-aarch64=14 sysroot_linux-aarch64=2.17
QEMU := .tools/qemu/bin/qemu-execve-aarch64
NVRTC := .tools/nvcc/lib/libnvrtc.so.12
PTXAS := .tools/nvcc-12.8/bin/ptxas
PYTHON := .tools/python/bin/python
PYTEST := .tools/python/bin/pytest
LINTERS := .tools/lint/bin
SHELL_SCRIPTS = $(shell git grep -lE '^.(!/usr/bin/env bash| shellcheck shell)')
PYTHON_SOURCE := $(wildcard tools/*.py tools/*/*.py) tools/bench/dbgpu-bench
# Apart, since mypy takes only one __main__.py at a time.
PEERS := tools/bench/peers
SOBOL_CHART := tools/figures/sobol_chart.py build/sobol docs/sobol.svg
SIMULATED := LD_LIBRARY_PATH=$(abspath build/simulated) CUPLUS_BACKEND=cuda CUPLUS_TEST_SIMULATED=1
CARGO_TEST := cargo test --release --locked --workspace --exclude conformance
LIBRARY_TESTS := test-rust test-distributions test-programs test-simulated test-tools test-loom

# No recipe runs this file again, and cargo and the scripts choose their own number of jobs.
unexport MAKEFLAGS MFLAGS

.PHONY: all library simulated-driver run bench header kernels ptx figures clean
.PHONY: install install-julia install-jar install-spark dist release release-x86_64 release-aarch64
.PHONY: test test-build test-library test-arm test-julia test-scala test-released $(LIBRARY_TESTS)
.PHONY: lint lint-rust lint-scripts lint-generated

all: $(BUILT)

# The library alone, which is all that the examples need.
library:
	cargo build --release --locked --package cuplus

simulated-driver: all
	cargo build --release --locked
	mkdir -p build/simulated
	ln -sf $(abspath $(RELEASE))/libcuda_sim.so build/simulated/libcuda.so.1

# A file of its own, so that `sudo make install` after `make` needs no cargo.
$(BUILT): Cargo.toml Cargo.lock build.rs $(shell find src include/cuplus tools/bench/src tools/compile.rs)
	cargo build --release --locked --package cuplus --package cuplus-command
	touch $@

# Some shells leave the ~ of PREFIX=~/x as it is.
install: all
	tools/packaging/install $(RELEASE) $(VERSION) "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

install-julia: all
	"$(JULIA)" --startup-file=no bindings/julia/install.jl $(RELEASE)

install-jar: all
	$(MAVEN_INSTALL) --file bindings/scala

install-spark: all
	$(MAVEN_INSTALL) --file bindings/spark/with-binding.xml

# $(call tarball,FOLDER,ARCH) packs the library and the command that are in that folder.
tarball = mkdir -p "$(DIST)" && stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
	package=libcuplus-$(VERSION)-linux-$(2) && \
	tools/packaging/install $(1) $(VERSION) "$$stage/$$package" && \
	tar czf "$(DIST)/$$package.tar.gz" --owner=0 --group=0 -C "$$stage" $$package

dist: all
	$(call tarball,$(RELEASE),$(ARCH))

release: all release-x86_64 release-aarch64 $(QEMU) $(PYTEST)
	tools/packaging/jars $(VERSION) "$(DIST)"
	tests/programs/install/release $(VERSION) "$(DIST)"
	tests/conformance/arm/run build/cross/aarch64/libcuplus.so
	tests/released/run build/cross/x86_64

release-x86_64 release-aarch64: release-%: .tools/cross-%/fetched
	tools/packaging/cross $*
	$(call tarball,build/cross/$*,$*)

build/%: examples/%.c library
	mkdir -p build
	$(CC) -std=c99 $(CFLAGS) $(WARNINGS) -Iinclude $< -o $@ \
		-L$(RELEASE) -lcuplus -lm -Wl,-rpath,$(abspath $(RELEASE))

run: build/monte_carlo
	$<

# With --jobs, the suites run side by side. The longest come first.
test: test-scala test-julia test-arm test-library

test-library: $(LIBRARY_TESTS)

# Everything is built before any suite starts, so that none sees a file being replaced.
test-build: simulated-driver build/monte_carlo build/shot_noise build/option_kernel build/particle_filter build/asian_option build/transport build/sobol
	$(CARGO_TEST) --no-run

# Without PSRDADA, the tests of dbgpu are skipped.
test-rust: test-build $(NVRTC)
	test -d .tools/psrdada || tools/fetch/psrdada || test -z "$$CI"
	$(CARGO_TEST)

# The conformance suite once more, on the simulated driver.
test-simulated: test-build
	$(SIMULATED) $(CARGO_TEST) --test conformance

test-distributions: test-build $(PYTEST) $(NVRTC)
	$(SIMULATED) $(PYTEST) -q -n auto tests/distributions

test-programs: test-build
	build/monte_carlo
	build/shot_noise
	build/asian_option
	build/transport
	tests/programs/c/run $(RELEASE)
	tests/programs/gpu/run $(RELEASE)
	tests/programs/install/run

test-tools: test-build $(PYTEST)
	$(PYTHON) $(SOBOL_CHART) --check
	$(PYTHON) tools/sobol.py
	$(PYTEST) -q -p no:cacheprovider tests/command

test-julia test-scala: test-%: simulated-driver
	bindings/$*/check $(RELEASE)

test-arm: all $(PYTEST)
	tests/conformance/arm/run

test-released: simulated-driver
	tests/released/run $(RELEASE)

lint: lint-scripts lint-generated lint-rust

# Clippy links nothing, so it is enough to preprocess the C++.
lint-rust:
	cargo fmt --all --check
	cargo fmt --check --manifest-path tests/simulated/loom/Cargo.toml
	CXXFLAGS=-E cargo clippy --release --locked --workspace --all-targets --target-dir build/clippy -- -D warnings

lint-scripts: $(LINTERS)/lychee
	$(LINTERS)/shellcheck -x $(SHELL_SCRIPTS)
	$(LINTERS)/ruff check --no-cache $(PYTHON_SOURCE) $(PEERS) tests
	$(LINTERS)/ruff format --no-cache --check $(PYTHON_SOURCE) $(PEERS) tests
	$(LINTERS)/mypy --strict --ignore-missing-imports --scripts-are-modules --cache-dir build/mypy $(PYTHON_SOURCE)
	$(LINTERS)/mypy --strict --ignore-missing-imports --cache-dir build/mypy $(PEERS)
	$(LINTERS)/lychee --offline --include-fragments --no-progress $$(git ls-files '*.md')

# Fails when the code of the declarations, the tables or the docs' figures differ from what they are made from.
lint-generated: $(LINTERS)/lychee
	$(LINTERS)/python tools/declarations --check
	$(LINTERS)/python tools/tables.py
	$(LINTERS)/python tools/figures/report.py --check

test-loom:
	RUSTFLAGS="--cfg loom -D warnings" cargo test --locked --manifest-path tests/simulated/loom/Cargo.toml --target-dir build/loom

bench: all
	$(RELEASE)/cuplus bench

header:
	python3 tools/declarations
	cargo run --quiet --release --locked --package cuplus-generate

kernels ptx: $(NVRTC) $(PTXAS)
	python3 tools/kernels.py

# RUN names a report whose groups replace those of tools/figures/figures.json, and ONLY picks some of them.
figures:
	python3 tools/figures/report.py $(if $(RUN),--merge "$(RUN)") $(if $(ONLY),--only "$(ONLY)")

docs/sobol.svg: build/sobol
	python3 $(SOBOL_CHART)

$(NVRTC):
	$(MAMBA) create -y -q -p $(abspath .tools/nvcc) -c conda-forge cuda-nvcc-tools=12.0.76 \
		cuda-nvcc-dev_linux-64=12.0.76 cuda-cudart-dev=12.0.107 cuda-nvrtc=12.0.76 \
		gxx_linux-64=12

$(PTXAS):
	$(MAMBA) create -y -q -p $(abspath .tools/nvcc-12.8) -c conda-forge cuda-nvcc-tools=12.8

# These compilers would write their own folder into each file's search path.
.tools/cross-%/fetched:
	$(MAMBA) create -y -q -p $(abspath $(@D)) -c conda-forge $(CROSS_$*)
	sed -i 's/%{!static:-rpath [^}]*}//' $(@D)/lib/gcc/$*-*/*/specs
	touch $@

$(QEMU):
	$(MAMBA) create -y -q -p $(abspath .tools/qemu) -c conda-forge qemu-execve-aarch64=10

$(PYTEST):
	$(MAMBA) create -y -q -p $(abspath .tools/python) -c conda-forge python=3.12 \
		numpy=2 scipy=1 mpmath=1.4 pytest=9 pytest-xdist=3

$(LINTERS)/lychee:
	$(MAMBA) create -y -q -p $(abspath .tools/lint) -c conda-forge python=3.12 \
		mpmath=1.4 shellcheck=0.11 ruff=0.16 mypy=1.20 lychee=0.23

clean:
	cargo clean
	rm -rf build bindings/scala/target bindings/spark/target
