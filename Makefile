PREFIX ?= /usr/local
PRESET ?= release
DIST ?= dist

BUILD := build/$(PRESET)
STEPSCOPE := $(BUILD)/stepscope
DEMO := examples/tokenizer
VENV := build/venv
PEERS := build/peers
INTEGRATION := build/integration
PACKAGING := build/packaging
WITH_PYTHON := -DSTEPSCOPE_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/bin/python
# A file's tests share its fixtures, so they stay on one worker.
PYTEST_FLAGS ?= -q -rfER --numprocesses auto --maxprocesses 4 --dist loadfile
PYTEST := STEPSCOPE=$(STEPSCOPE) $(VENV)/bin/pytest $(PYTEST_FLAGS)
# Packages are installed without bytecode, so each process would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
SANITIZED_TESTS ?= tests/cli
CLANG_TIDY ?= clang-tidy-22
# Parsing these is a third of clang-tidy's time.
TIDY_HEADERS := algorithm array chrono cmath filesystem functional map memory mutex numeric optional set span \
                string unordered_map variant vector fmt/format.h
TIDY_FLAGS := -O0 -fPIC -pthread -fno-sanitize=all -DFMT_SHARED
TORCH_SOURCES := src/record/torch/shim.cc bench/empty_observer.cc tests/integration/jobs/collective.cc
TORCH_HEADERS := build/torch-newest/include
CXX_FILES = $(shell find src include tests bench examples -name '*.cc' -o -name '*.h')

.PHONY: all setup module demo test test-integration test-pip-torch sanitize-build test-sanitize fuzz lint tidy format docs bench install wheel package clean

all: $(BUILD)/build.ninja
	cmake --build $(BUILD) --target stepscope

$(BUILD)/build.ninja:
	$(MAKE) setup
	cmake --preset $(PRESET)

setup:
	@scripts/setup.sh build

# The Python module, importable with $(BUILD)/python on the path.
module: all $(VENV)/ready
	cmake --preset $(PRESET) $(WITH_PYTHON) >/dev/null
	cmake --build $(BUILD) --target _core

demo: all
	@printf '\n== 1. Why is this job slow?\n'
	$(STEPSCOPE) summary $(DEMO)/before
	@printf '\n== 2. What would a step take without tokenize?\n'
	$(STEPSCOPE) whatif $(DEMO)/before --scale tokenize=0
	@printf '\n== 3. What did it take, once tokenize was cached?\n'
	$(STEPSCOPE) diff $(DEMO)/before $(DEMO)/after --group-by function --limit 3
	@if [ -t 0 ] && [ -t 1 ]; then echo; $(STEPSCOPE) view $(DEMO)/before $(DEMO)/after; fi

test: module
	@scripts/setup.sh browser
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure
	cd web && npm test --silent
	$(PYTEST) --ignore tests/integration

# The tests that need PyTorch, a peer tool or a package.
test-integration: $(INTEGRATION)/ready build/prometheus/ready
	scripts/torch_environments.sh
	scripts/python_environments.sh
	scripts/cupti_environments.sh
	$(MAKE) module
	@scripts/setup.sh integration
	PATH="$$PATH:$(CURDIR)/build/prometheus/usr/bin" STEPSCOPE=$(STEPSCOPE) $(INTEGRATION)/bin/pytest $(PYTEST_FLAGS) tests/integration

# The recorder against PyPI's PyTorch, which is about 12 GB and so not part of CI.
test-pip-torch: all $(VENV)/ready
	scripts/torch_environments.sh --pip
	TORCH_ENVIRONMENTS=torch-pip $(PYTEST) tests/integration/test_record.py

# Only unpacked, since installing the package would start a server.
build/prometheus/ready:
	mkdir -p $(@D)
	command -v promtool >/dev/null || { cd $(@D) && apt-get download -qq prometheus && dpkg -x prometheus_*.deb .; }
	touch $@

sanitize-build:
	@scripts/setup.sh sanitize
	$(MAKE) PRESET=sanitize build/sanitize/build.ninja
	cmake --build build/sanitize

test-sanitize: sanitize-build $(VENV)/ready
	ctest --test-dir build/sanitize --output-on-failure --parallel 2
	STEPSCOPE=build/sanitize/stepscope $(VENV)/bin/pytest $(PYTEST_FLAGS) $(SANITIZED_TESTS) -m 'not long'

# make fuzz [FUZZ_SECONDS=60] [FUZZ_TARGETS='trace ring']
fuzz:
	@scripts/setup.sh sanitize
	$(MAKE) PRESET=sanitize build/sanitize/build.ninja
	cmake --build build/sanitize --target fuzz
	tests/fuzz/run.sh build/sanitize/tests/fuzz/fuzz $(or $(FUZZ_SECONDS),600) $(FUZZ_TARGETS)

lint: all $(VENV)/ready tidy
	@scripts/setup.sh lint
	@clang-format --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	cd web && npm run --silent lint

# The shim is checked against PyTorch's headers, and the GPU source against CUPTI's.
tidy: $(VENV)/ready
	@scripts/setup.sh build
	@scripts/setup.sh lint
	scripts/torch_environments.sh
	scripts/cupti_environments.sh
	cmake --preset tidy $(WITH_PYTHON) >/dev/null
	@printf '#include <%s>\n' $(TIDY_HEADERS) >build/tidy/common.h
	$(subst clang-tidy,clang++,$(CLANG_TIDY)) -std=c++20 -DNDEBUG $(TIDY_FLAGS) -fpch-instantiate-templates -x c++-header build/tidy/common.h -o build/tidy/common.pch
	@python3 scripts/tidy_units.py build/tidy/compile_commands.json $(filter-out $(TORCH_SOURCES),$(filter %.cc,$(CXX_FILES))) \
	  | xargs -d '\n' -n 1 -P $$(nproc) $(CLANG_TIDY) --quiet -p build/tidy \
	  $(addprefix --extra-arg=,$(TIDY_FLAGS) -include-pch $(CURDIR)/build/tidy/common.pch)
	$(CLANG_TIDY) --quiet $(TORCH_SOURCES) -- -std=c++20 -DNDEBUG -Isrc -isystem $(TORCH_HEADERS) -isystem $(TORCH_HEADERS)/torch/csrc/api/include

format: all $(VENV)/ready
	@scripts/setup.sh lint
	@clang-format -i $(CXX_FILES)
	cd web && npm run --silent format
	$(VENV)/bin/ruff check --quiet --fix-only
	$(VENV)/bin/ruff format

docs: all
	python3 scripts/generate_docs.py $(STEPSCOPE)

# make bench [TRACE=some.json.gz] [BENCH_FLAGS=--no-peers]
bench: all $(VENV)/ready $(if $(findstring --no-peers,$(BENCH_FLAGS)),,$(PEERS)/ready)
	@scripts/setup.sh bench
	scripts/torch_environments.sh
	@scripts/setup.sh browser
	$(VENV)/bin/python -m bench $(STEPSCOPE) --peers $(PEERS)/bin/python $(if $(TRACE),--trace '$(TRACE)') $(BENCH_FLAGS)

# sh and zsh leave the tilde in PREFIX=~/.local as it is.
install: all
	cmake --install $(BUILD) --prefix '$(PREFIX:~/%=$(HOME)/%)'

wheel: module $(PACKAGING)/ready
	PATH="$(CURDIR)/$(PACKAGING)/bin:$$PATH" python scripts/pack_wheel.py $(BUILD) '$(DIST)'

package: all
	@scripts/setup.sh package
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/package -D CPACK_OUTPUT_FILE_PREFIX="$$(realpath -m '$(DIST)')"

clean:
	rm -rf build

$(VENV)/ready: tests/requirements.txt
$(PEERS)/ready: bench/requirements.txt
$(INTEGRATION)/ready: tests/requirements.txt tests/integration/requirements.txt
$(PACKAGING)/ready: scripts/requirements.txt
$(VENV)/ready $(PEERS)/ready $(INTEGRATION)/ready $(PACKAGING)/ready:
	@scripts/setup.sh test
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --disable-pip-version-check $(addprefix -r ,$^)
	touch $@
