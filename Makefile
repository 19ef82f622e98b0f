# The project's everyday commands; CONTRIBUTING.md describes them. CMake and Ninja do the building.

PYTHON := /usr/bin/python3
PYTEST := $(PYTHON) -m pytest -n auto
FUZZ_SECONDS := 60
PREFIX ?= /usr/local
# With 0, a target only lists the packages that it lacks.
export INSTALL_PACKAGES ?= 1
# The folders of tests/ that `make check` runs, but for tests marked more_tools or slow.
QUICK_TESTS := base cli formats gen library profiles recordings
# What `make test-arm64` runs: threads, vector code, floating point, and each reader and writer.
ARM64_TESTS := $(addprefix tests/gen/test_,gen_peer.py gen_peer_flags.py unwinding.py precise.py) \
    tests/gen/test_aarch64_calls.py \
    tests/recordings/test_perf_script.py tests/recordings/test_stack_dumps.py \
    tests/formats/test_formats.py \
    -k "not (other_optimization or same_code or unusual or any_options or any_threads and calls)"
# What `make test-asan-quick` leaves out: their time goes to compilers and browsers.
TOOL_HEAVY_TESTS := $(addprefix optimize/test_,build_systems.py choosing.py) \
    check/test_cargo.py report/test_reading.py
# What `make test-download` runs on the static program.
STATIC := build/tarball-amd64/csprof
STATIC_TESTS := formats/test_formats.py recordings/test_perf_data.py \
    $(addprefix recorder/test_recorder_,fallback.py modes.py programs.py)

# $(call build,FOLDER,CMAKE_OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) $(CMAKE_FLAGS) >/dev/null && ninja -C $(1)
CHECKED := -DCMAKE_BUILD_TYPE=Checked -DCMAKE_C_COMPILER=clang-22 -DCSPROF_WERROR=ON

.PHONY: all asan install package demo check test test-install test-asan test-tsan test-spark fuzz
.PHONY: arm64 test-arm64 test-gcc16 test-system lint bench bench-recorder bench-optimize clean
.PHONY: product test-asan-quick
.PHONY: bench-no-gain tarball tarball-arm64 test-package test-download test-bare

all: product
	ninja -C build

# Without the tests' programs, whose optimizing links take long.
product:
	@tools/install-packages build
	@tools/fetch-demangler
	$(call build,build,-DCMAKE_BUILD_TYPE=Release) csprof_help csprof_shared csprof_static

# One build serves both the tests and the fuzzers.
asan:
	@tools/install-packages build sanitize
	@tools/fetch-demangler
	$(call build,build/asan,$(CHECKED) -DCSPROF_SANITIZE="address;undefined" -DCSPROF_FUZZ=ON)

arm64:
	@tools/install-packages build arm64
	sysroot=$$(tools/debian-root arm64 sysroot) && $(call build,build/arm64,$(CHECKED) \
	    --no-warn-unused-cli --toolchain cmake/aarch64-toolchain.cmake -DCMAKE_SYSROOT="$$sysroot")

# The shell expands a leading ~, which it would not do inside quotes.
install: product
	cmake --install build --prefix $(if $(filter ~/%,$(PREFIX)),~/"$(PREFIX:~/%=%)","$(PREFIX)")

package: product tarball
	cd build && cpack

tarball:
	@tools/install-packages build package
	packaging/make-tarball $$(dpkg --print-architecture) $(CMAKE_FLAGS)

tarball-arm64:
	@tools/install-packages build package arm64
	packaging/make-tarball arm64 $(CMAKE_FLAGS)

demo: product
	@tools/install-packages trace
	@examples/demo

check: all
	@tools/install-packages trace check
	CSPROF_SEEDS=8 $(PYTEST) -m "not more_tools and not slow" $(addprefix tests/,$(QUICK_TESTS)) $(ARGS)

test: all
	@tools/install-packages trace check test
	$(PYTEST) $(ARGS)

test-install: all
	@tools/install-packages trace check test package test-install
	$(PYTEST) -m "install and not package" $(ARGS)

# These three are too slow for every change.
test-package: all
	@tools/install-packages trace check test package test-install
	$(PYTHON) -m pytest -m package $(ARGS)

# The tarball's program also takes the usual tests.
test-download: all package tarball-arm64
	@tools/install-packages trace check test system bare-root test-download
	$(PYTHON) -m pytest tests/download $(ARGS)
	CSPROF_PROGRAM=$(STATIC) CSPROF_SEEDS=8 $(PYTEST) $(addprefix tests/,$(STATIC_TESTS)) $(ARGS)

test-bare:
	@tools/install-packages bare-root
	tools/bare-root $(if $(KEEP),--keep) bookworm . tests/download/demo-and-test $(ARGS)

test-asan: asan
	@tools/install-packages trace check test
	CSPROF_BUILD=build/asan $(PYTEST) -m "not install and not gcc16 and not alone" $(ARGS)

test-asan-quick:
	CSPROF_SEEDS=16 CSPROF_FAIL_EVERY=5 $(MAKE) test-asan \
	    PYTEST="$(PYTEST) $(addprefix --ignore=tests/,$(TOOL_HEAVY_TESTS))"

test-tsan:
	@tools/install-packages build trace check test sanitize
	$(call build,build/tsan,$(CHECKED) -DCSPROF_SANITIZE=thread)
	CSPROF_BUILD=build/tsan $(PYTEST) -m threads $(ARGS)

test-arm64: arm64
	@tools/install-packages trace check test
	CSPROF_PROGRAM=tools/emulated-csprof CSPROF_SEEDS=8 $(PYTEST) $(ARM64_TESTS) $(ARGS)

# Each file is one boot.
test-system: all arm64
	@tools/install-packages trace check test system
	$(PYTEST) --dist loadfile tests/system $(ARGS)

# Without the packages that only its data frames need, PySpark runs on the system's Python.
test-spark: all
	@tools/install-packages trace check test spark
	prefix=$$(tools/conda-package pyspark 4.1 --no-deps) && \
	    SPARK_HOME=$$prefix/pyspark $(PYTHON) -m pytest tests/spark $(ARGS)

test-gcc16: all
	@tools/install-packages trace check test
	tools/conda-package gxx_impl_linux-64 16 >/dev/null
	$(PYTEST) -m gcc16 $(ARGS)

fuzz: asan
	@tools/install-packages trace check test
	fuzz/run-targets build/asan $(FUZZ_SECONDS) $(ARGS)

lint:
	@tools/install-packages build lint arm64
	tools/lint $(ARGS)

bench: all
	@tools/install-packages trace bench
	$(PYTHON) bench/run.py $(ARGS)

bench-recorder: all
	@tools/install-packages trace bench sanitize
	$(PYTHON) bench/recorder.py $(ARGS)

bench-optimize: all
	@tools/install-packages trace bench sanitize bench-real bench-optimize
	$(PYTHON) bench/optimizing.py $(ARGS)

bench-no-gain: all
	@tools/install-packages trace bench
	$(PYTHON) bench/no_gain.py $(ARGS)

clean:
	rm -rf build
