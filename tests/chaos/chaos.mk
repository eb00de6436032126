# make chaos [SEED=7] [DURATION=120] [READS=10000000] [WRITES=100000]: random faults under traffic, checked.
CHAOS := $(BUILD)/tests/chaos/chaos
$(CHAOS): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/chaos/*.c)) $(TEST_ARCHIVES)
	$(LINK_TEST)

$(BUILD)/tests/unit/chaos_checker_test: $(BUILD)/tests/chaos/checker.o

# GLib's slice allocator hands memory between threads under locks that ThreadSanitizer cannot see.
ifeq ($(SANITIZE),thread)
export G_SLICE := always-malloc
endif

.PHONY: chaos
chaos:
	@deploy/local/deps build test
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/priced $(CHAOS)
	@$(CHAOS) $(or $(SEED),$(if $(CI),1,$$(date +%s))) \
		$(or $(DURATION),$(if $(CI),20,120)) $(or $(READS),0) $(or $(WRITES),0)
