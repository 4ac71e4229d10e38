# Each target sets up a virtual environment of its own, and builds pyops from the YAML.
PYTHON ?= python3
C_FILES = $(shell find csrc tests examples benchmarks -name '*.c' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp')

PYTEST = -m pytest -n auto --dist worksteal
SANITIZED_TESTS ?= $(filter-out $(addprefix tests/,cuda/ peers/ portability/),$(wildcard tests/*/))

# Idle threads of OpenBLAS would spin on the cores that the other tests need.
test test-sanitized test-portability test-peers conformance fuzz: export OPENBLAS_THREAD_TIMEOUT = 4

.PHONY: demo test bench test-cuda gpu-check test-peers conformance docs lint format clean
.PHONY: check-all test-cuda-sample test-sanitized test-portability fuzz soak built-sanitized
.PRECIOUS: .venv-%/installed

demo: built-demo
	.venv-demo/bin/python examples/digits.py

test: built-test
	.venv-test/bin/python $(PYTEST) $(ARGS)

bench: built-bench
	.venv-bench/bin/python -m benchmarks.sweep $(ARGS)
	.venv-bench/bin/python -m benchmarks $(ARGS)
	.venv-bench/bin/python -m benchmarks.formulas $(ARGS)
	.venv-bench/bin/python -m benchmarks.fusion $(ARGS)
	.venv-bench/bin/python -m benchmarks.indexed $(ARGS)
	.venv-bench/bin/python -m benchmarks.transforms $(ARGS)
	.venv-bench/bin/python -m benchmarks.networks $(ARGS)
	.venv-bench/bin/python -m benchmarks.mamba $(ARGS)
	.venv-bench/bin/python -m benchmarks.growth
	.venv-bench/bin/python -m benchmarks.build

# It needs no GPU, but g++.
test-cuda: built-test-cuda
	.venv-test-cuda/bin/python $(PYTEST) tests/cuda $(ARGS)

test-cuda-sample: built-test-cuda
	.venv-test-cuda/bin/python $(PYTEST) tests/cuda --one-in 7 $(ARGS)

check-all:
	.ci/run all

# These need a GPU, and install nothing; docs/cuda.md says what $(PYTHON) must have.
GPU_PARTS = gpu-bench gpu-tests gpu-library
GPU_PYTEST = PYOPS_TEST_GPU=1 $(PYTHON) -m pytest -n auto --dist loadgroup -m "not compiles_only"
.PHONY: $(GPU_PARTS) built-gpu
$(GPU_PARTS): export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))
$(GPU_PARTS): export PYOPS_CACHE_DIR ?= $(CURDIR)/build/gpu-cache
$(GPU_PARTS): export PYOPS_TEST_CACHE = $(PYOPS_CACHE_DIR)
$(GPU_PARTS): export OPENBLAS_THREAD_TIMEOUT = 4

gpu-check:
	$(MAKE) --keep-going --jobs=1 $(GPU_PARTS)

built-gpu:
	$(PYTHON) -m pyops build

gpu-bench: built-gpu
	$(PYTHON) -m benchmarks.gpu --rounds 3 $(ARGS)

gpu-tests: built-gpu
	$(GPU_PYTEST) tests/cuda --ignore tests/cuda/test_cuda_library.py $(ARGS)

gpu-library: built-gpu
	$(GPU_PYTEST) tests/cuda/test_cuda_library.py $(ARGS)

test-peers: built-peers
	.venv-peers/bin/python $(PYTEST) tests/peers $(ARGS)

# The last step downloads two pretrained models, of 400 MB together.
conformance: built-peers
	PYTHONPATH=tests .venv-peers/bin/python -m conformance $(ARGS)
	PYTHONPATH=tests .venv-peers/bin/python -m conformance.programs
	PYTHONPATH=tests .venv-peers/bin/python -m conformance.models

# A copy of the checkout is built with AddressSanitizer and UndefinedBehaviorSanitizer. Python is not,
# so their libraries are preloaded, with C++'s for the exceptions that SciPy throws.
SANITIZED = cd build/sanitized && export PYTHONPATH=$$PWD:$$PWD/tests CC="env -u LD_PRELOAD gcc" \
	CFLAGS="-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all" &&
PRELOADED = LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libubsan.so.1 libstdc++.so.6" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16:malloc_context_size=2 \
	UBSAN_OPTIONS=print_stacktrace=1 ../../.venv-test/bin/python

built-sanitized: .venv-test/installed
	mkdir -p build/sanitized
	find build/sanitized -mindepth 1 -maxdepth 1 ! -name build -exec rm -r {} +
	tar -c --exclude=__pycache__ --exclude=_generated $(filter-out build %.egg-info,$(wildcard *)) \
		| tar -x -C build/sanitized
	$(SANITIZED) ../../.venv-test/bin/python -m pyops build

test-sanitized: built-sanitized
	$(SANITIZED) $(PRELOADED) $(PYTEST) --capture=sys $(SANITIZED_TESTS) $(ARGS)

fuzz: built-sanitized
	$(SANITIZED) $(PRELOADED) -m fuzzing $(ARGS)

soak: built-test
	.venv-test/bin/python tests/robustness/soak.py $(ARGS)

# It needs git, clang, qemu-user and gcc for the other architecture, and it uses the package index.
test-portability: built-test
	.venv-test/bin/python $(PYTEST) tests/portability $(ARGS)

docs: built-lint
	mkdir -p build
	.venv-lint/bin/pyops docs > build/operators.md
	.venv-lint/bin/pyops test --table > build/transforms.md

# mypy reads the generated stubs, so it needs a build.
lint: built-lint
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	@.venv-lint/bin/clang-format --dry-run -Werror $(C_FILES)

format: .venv-lint/installed
	.venv-lint/bin/ruff check --fix --select I .
	.venv-lint/bin/ruff format .
	@.venv-lint/bin/clang-format -i $(C_FILES)

clean:
	rm -rf .venv-* build pyops/_generated *.egg-info

built-%: .venv-%/installed
	.venv-$*/bin/pyops build

# Installations take turns, because setuptools writes into the checkout.
.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	$(if $(shell command -v flock),flock pyproject.toml) .venv-$*/bin/pip install --quiet \
		$(if $(PYTHONDONTWRITEBYTECODE),,--no-compile) --editable '.[$*]'
	touch $@
