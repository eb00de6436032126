# make bench [ONLY='hits writes'] [SECONDS=2] [ROUNDS=5] [PRODUCTS=1000000]: see tests/bench/main.c.
BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/bench/*.c) tests/lab/launch.c)

$(BUILD)/tests/bench/bench: $(BENCH_OBJECTS) $(TEST_ARCHIVES)
	$(LINK_TEST)

.PHONY: bench
bench:
	@deploy/local/deps build test bench
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/priced $(BUILD)/lab $(BUILD)/tests/bench/bench
	@$(BUILD)/tests/bench/bench $(SECONDS:%=--seconds=%) $(ROUNDS:%=--rounds=%) $(PRODUCTS:%=--products=%) $(ONLY)
