# `make` builds build/bin/*. SANITIZE=1 builds and tests under ASan and UBSan, in build/sanitize.
VERSION := 0.1.0
PREFIX  ?= /usr/local
BUILD   ?= build$(if $(SANITIZE),/sanitize)
CFLAGS  ?= $(if $(SANITIZE),-O1,-O2) -g
# Packed relocations spare each process about 160 KiB of memory. The loader reads them from glibc 2.36 on.
GLIBC_MINOR = $(shell echo __GLIBC_MINOR__ | $(CC) -include features.h -E -P - | tail -n 1)
LDFLAGS ?= $(shell [ "$(GLIBC_MINOR)" -ge 36 ] 2>/dev/null && echo -Wl,-z,pack-relative-relocs)

ifeq ($(filter -j%,$(MAKEFLAGS))$(filter clean,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(shell nproc)
endif

WARNINGS  := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wvla $(if $(WERROR),-Werror)
STRICT    := -Wconversion -Wmissing-prototypes
SANITIZER := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fsanitize=float-cast-overflow \
               -fno-sanitize-recover=all -fno-omit-frame-pointer) $(if $(FUZZING),-fsanitize=fuzzer-no-link)
LANGUAGE  := -std=c11 -D_GNU_SOURCE -DOGIVE_VERSION='"$(VERSION)"' -I. -isystem $(BUILD)/gen
COMPILE    = $(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) $(SANITIZER) -fstack-protector-strong -pthread -MMD -MP
# --as-needed leaves each program with only the libraries that it calls.
LINK       = $(CC) $(CFLAGS) $(SANITIZER) $(LDFLAGS) -pthread -Wl,--as-needed -Wl,-z,relro,-z,now
# The loader looks up thousands of names for libcrypto at each start, in this order.
LIBS      := -lcrypto -lssl -luv -lprotobuf-c -lyaml -lhwloc -lsqlite3 -ljansson -lyajl -lunistring -lcsv -lz -lzstd -larchive -lexpat -lsystemd -lmetis -lnlopt -lcurl -lgnutls -lm -ldl -lutil

files   = $(sort $(shell find $(wildcard $(1)) /dev/null -name '$(2)'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

SOURCE_DIRS := common cnagent gnaggd snschedd client sim
SOURCES     := $(call files,$(SOURCE_DIRS),*.c)
MAINS       := $(filter %/main.c,$(SOURCES))
PROTOS      := $(wildcard proto/*.proto)
GENERATED   := $(patsubst proto/%.proto,$(BUILD)/gen/%.pb-c.c,$(PROTOS))
ARCHIVE     := $(BUILD)/libogive.a
named        = $(patsubst sim,ogive-sim,$(patsubst client/commands,ogive,$(patsubst client/kube,ogive-kube,$(1:/main.c=))))
program      = $(BUILD)/bin/$(patsubst cnagent/runner/%,ogive-job-%,$(patsubst cnagent/runner/job,ogive-job,$(call named,$(1))))
PROGRAMS    := $(foreach main,$(MAINS),$(call program,$(main)))

TEST_SOURCES := $(call files,tests,*.c)
TEST_SUPPORT := $(call objects,$(filter tests/support/%,$(TEST_SOURCES)))
TESTS        := $(patsubst %.c,$(BUILD)/%,$(call files,tests,test_*.c))
FUZZ_TARGETS := $(call objects,$(filter-out %/libfuzzer.c %/test_properties.c,$(wildcard tests/fuzz/*.c)))
C_FILES      := $(SOURCES) $(TEST_SOURCES) $(call files,$(SOURCE_DIRS) tests,*.h)
SCRIPTS      := .ci/run $(call files,scripts bench deploy tests/vm tests/k8s tests/distros,*.sh) deploy/completion.bash

# In `make deps X`, nothing of X starts before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all deps demo check check-c check-cli fuzz lint format bench install uninstall deb rpm dist check-vm clean
.PHONY: check-images check-distros check-slurm check-prometheus check-k8s check-web lint-web
.PHONY: check-renewal check-sweep check-recipes check-s3
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS)

deps:
	@CROSS=$(CROSS) scripts/deps.sh $(filter-out deps,$(MAKECMDGOALS))

$(BUILD)/gen/%.pb-c.c: proto/%.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	protoc-c --proto_path=proto --c_out=$(@D) $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c
	@$(COMPILE) -c $< -o $@

$(call objects,$(filter common/wire/%,$(SOURCES)) tests/unit/test_schema.c) $(GENERATED:.c=.o): $(GENERATED)

$(call objects,common/method/deadline/learned.c): common/method/deadline/learned.weights
$(call objects,snschedd/http/about.c): snschedd/http/openapi.yaml
$(call objects,snschedd/dashboard/dashboard.c): $(call files,snschedd/dashboard/www,*.*)

$(BUILD)/obj/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $(WARNINGS) $(if $(filter tests/%,$<),-Wno-missing-field-initializers,$(STRICT)) -c $< -o $@

$(ARCHIVE): $(call objects,$(filter-out $(MAINS),$(SOURCES))) $(GENERATED:.c=.o)
	@rm -f $@
	@$(AR) rcsT $@ $^
	@# The linker would take the first of two functions with one name, without a word.
	@nm -g --defined-only $@ | awk '$$2 == "T" && seen[$$3]++ { print "two functions are called " $$3; bad = 1 } END { exit bad }'

define link_program
$(call program,$(1)): $(call objects,$(1)) $(ARCHIVE)
	@mkdir -p $$(@D)
	@echo "LD $$@"
	@$$(LINK) $$^ $$(LIBS) -o $$@
endef
$(foreach main,$(MAINS),$(eval $(call link_program,$(main))))

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_SUPPORT) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) $(filter %.o,$^) $(ARCHIVE) $(TEST_FLAGS) $(LIBS) -lcmocka -o $@

FUZZ_PROGRAMS := $(BUILD)/tests/fuzz/test_properties $(BUILD)/tests/fuzz/libfuzzer
$(FUZZ_PROGRAMS): $(FUZZ_TARGETS)
$(FUZZ_PROGRAMS): TEST_FLAGS = -Wl,--wrap=trace_make_slots $(if $(FUZZING),-fsanitize=fuzzer)

demo: all
	@PATH="$(abspath $(BUILD)/bin):$$PATH" scripts/demo.sh

check: check-c check-cli

# After a build for another CPU, EMULATOR names the program that runs the tests. SKIP has patterns of those to leave out.
check-c: $(filter-out $(SKIP),$(TESTS)) | all
	@EMULATOR="$(EMULATOR)" scripts/run-tests.sh $^

# These mostly wait, so more run at once than there are cores. They start once the compiler is done.
check-cli: all | $(if $(filter check,$(MAKECMDGOALS)),check-c)
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" pytest-3 -q -p no:cacheprovider -n 4 --dist loadfile tests/cli $(PYTEST_FLAGS)

# Each target in turn, or those named in FUZZ, for FUZZ_SECONDS. The corpora grow in build/fuzz/corpus.
FUZZ_SECONDS ?= 120
fuzz: | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory BUILD=build/fuzz CC=clang SANITIZE=1 FUZZING=1 build/fuzz/tests/fuzz/libfuzzer
	@scripts/fuzz.sh build/fuzz $(FUZZ_SECONDS) $(FUZZ)

# How far the analyser follows each function. Its own default, 225000, takes several times as long.
TIDY_NODES ?= 15000
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(LANGUAGE) -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) \
	  >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

# Debian keeps ESLint's modules where only its own build of Node looks.
lint-web: | $(AFTER_DEPS)
	NODE_PATH=/usr/share/nodejs eslint --format unix snschedd/dashboard/www
	tsc -p snschedd/dashboard

lint: lint-web $(patsubst %.c,$(BUILD)/tidy/%.ok,$(SOURCES) $(TEST_SOURCES))
	@clang-format --dry-run --Werror $(C_FILES)
	scripts/check-includes.sh
	shellcheck $(SCRIPTS)
	flake8 tests bench
	mypy --strict --ignore-missing-imports --cache-dir=$(BUILD)/mypy bench

format:
	@clang-format -i $(C_FILES)

bench: all
	@PATH="$(abspath $(BUILD)/bin):$$PATH" bench/run.sh $(BENCH)

INSTALL = BIN="$(abspath $(BUILD)/bin)" PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)"
install: all
	@$(INSTALL) scripts/install.sh install

uninstall:
	@$(INSTALL) scripts/install.sh uninstall

DEB_REVISION ?= 1
deb: all
	@BIN="$(abspath $(BUILD)/bin)" scripts/deb.sh $(BUILD)/deb $(VERSION)-$(DEB_REVISION)

RPM_RELEASE ?= 1
rpm: all
	@BIN="$(abspath $(BUILD)/bin)" scripts/rpm.sh $(BUILD)/rpm $(VERSION)-$(RPM_RELEASE)

dist: | $(AFTER_DEPS)
	@MAKEFLAGS= scripts/dist.sh $(BUILD)/dist $(VERSION)

check-vm: all
	@BIN="$(abspath $(BUILD)/bin)" tests/vm/check.sh $(BUILD)/check-vm $(VERSION)

# DISTROS picks some. Checkouts can share a DISTRO_CACHE, one at a time.
DISTRO_CACHE ?= build/distros
check-distros: | $(AFTER_DEPS)
	@tests/distros/check.sh $(DISTRO_CACHE) $(DISTROS)

check-slurm: all
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" pytest-3 -q -p no:cacheprovider tests/cli/check_slurm.py $(PYTEST_FLAGS)

check-prometheus: all
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" pytest-3 -q -p no:cacheprovider tests/cli/check_prometheus.py

# Jobs run under other accounts, which must be able to reach APPTAINER.
APPTAINER ?= /var/tmp/ogive-check-apptainer/bin/apptainer
check-images: all
	@test -x $(APPTAINER) || micromamba create -q -y --always-copy -p $(APPTAINER:/bin/apptainer=) -c conda-forge apptainer
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" APPTAINER=$(APPTAINER) \
	  pytest-3 -q -p no:cacheprovider tests/cli/check_images.py $(PYTEST_FLAGS)

check-sweep: all
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" pytest-3 -q -s -p no:cacheprovider tests/cli/check_sweep.py

check-renewal: all
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" pytest-3 -q -p no:cacheprovider tests/cli/check_renewal.py

check-recipes: all
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" pytest-3 -q -p no:cacheprovider tests/cli/check_recipes.py

# Debian has no S3 server. WEED names a SeaweedFS that is installed already.
WEED ?= $(abspath build/seaweedfs/bin/weed)
check-s3: all | $(WEED)
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" WEED="$(WEED)" pytest-3 -q -p no:cacheprovider tests/cli/check_s3.py

$(abspath build/seaweedfs/bin/weed):
	micromamba create -q -y -p $(abspath build/seaweedfs) -c conda-forge seaweedfs

check-k8s: all
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" tests/k8s/check.sh $(BUILD)/k8s $(PYTEST_FLAGS)

# The tests enter a network namespace of their own, for which a user other than root needs a user namespace.
check-web: all
	@OGIVE_BIN="$(abspath $(BUILD)/bin)" $(if $(filter 0,$(shell id -u)),,unshare --map-current-user --keep-caps) \
	  pytest-3 -q -p no:cacheprovider tests/cli/check_web*.py $(PYTEST_FLAGS)

clean:
	rm -rf build

-include $(patsubst %.o,%.d,$(call objects,$(SOURCES) $(TEST_SOURCES)))
