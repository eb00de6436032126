# make fuzz [ONLY='money json'] [FUZZ_SECONDS=600]: libFuzzer, with ASan and UBSan, on each parser in turn.
# Add -j to run several at once. What a run learns stays in build/fuzz/corpus/ for the next.
FUZZ_SECONDS ?= 600
FUZZ_NAMES := $(or $(ONLY),$(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c)))

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(BUILD)/libpriced.a
	@$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

.PRECIOUS: $(BUILD)/tests/fuzz/%_fuzz $(BUILD)/tests/fuzz/%_fuzz.o
run-fuzzer-%: $(BUILD)/tests/fuzz/%_fuzz
	@mkdir -p $(BUILD)/corpus/$*
	@G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -dict=tests/fuzz/words.dict \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* >$(BUILD)/$*.log 2>&1 || { tail -40 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(tail -1 $(BUILD)/$*.log)"

.PHONY: fuzz
fuzz:
	@deploy/local/deps build fuzz
	@$(MAKE) --no-print-directory CC=clang BUILD=build/fuzz SANITIZE=address,undefined,fuzzer-no-link \
		WARNINGS= $(FUZZ_NAMES:%=run-fuzzer-%)
