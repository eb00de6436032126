# make test [ONLY=lock] [CASE='*stampede*'], make lint [FILES=...] and make format.
JOBS ?= $(shell nproc)
TEST_CPPFLAGS = -Itests -DTEST_SOURCE_FOLDER='"$(CURDIR)"' -DTEST_BUILD_FOLDER='"$(abspath $(BUILD))"'
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TEST_SOURCES := $(sort $(wildcard tests/integration/*_test.c tests/unit/*_test.c))
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
CHOSEN_TESTS := $(if $(ONLY),$(filter $(foreach name,$(ONLY),%/$(name) %/$(name)_test),$(TEST_PROGRAMS)),$(TEST_PROGRAMS))

# Any program under tests/ can depend on $(TEST_ARCHIVES) and link with $(LINK_TEST).
TEST_ARCHIVES := $(BUILD)/libsupport.a $(BUILD)/libpriced.a
LINK_TEST = @echo "LD $@" && $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka

$(BUILD)/tests/%.o: ALL_CPPFLAGS += $(TEST_CPPFLAGS)

$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(TEST_PROGRAMS): %: %.o $(TEST_ARCHIVES)
	$(LINK_TEST)

.PHONY: test test-programs lint lint-packages format
test-programs: $(BUILD)/priced $(CHOSEN_TESTS)

test:
	@deploy/local/deps build test
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs
	@CASE='$(CASE)' tests/run $(CHOSEN_TESTS)

FILES ?= $(shell find $(wildcard service tests deploy .ci) -type f)
C_FILES = $(filter %.c %.h,$(FILES))
SHELL_FILES = $(shell grep -lE '^\#!.*(/|env )(ba)?sh$$' $(FILES))

lint-packages:
	@deploy/local/deps build test lint

lint: lint-packages
	$(if $(C_FILES),@clang-format --dry-run --Werror $(C_FILES))
	$(if $(SHELL_FILES),@shellcheck --external-sources $(SHELL_FILES))
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -r -P $(JOBS) -I{} clang-tidy --quiet {} -- \
		-std=c11 -fno-caret-diagnostics $(ALL_CPPFLAGS) $(TEST_CPPFLAGS)

format:
	@clang-format -i $(C_FILES)

-include $(wildcard $(BUILD)/tests/*/*.d)
