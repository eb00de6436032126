# make scale [ROWS=1000000]: what outside edits cost in a large table. It takes minutes.
ROWS ?= 1000000

$(BUILD)/tests/scale/scale: $(BUILD)/tests/scale/scale.o $(TEST_ARCHIVES)
	$(LINK_TEST)

.PHONY: scale
scale:
	@deploy/local/deps build test
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/priced $(BUILD)/tests/scale/scale
	@$(BUILD)/tests/scale/scale $(ROWS)
