# make demo: the classic cache races, staged against priced and against the usual recipes.
$(BUILD)/tests/demo/demo: $(BUILD)/tests/demo/demo.o $(BUILD)/tests/lab/launch.o $(TEST_ARCHIVES)
	$(LINK_TEST)

.PHONY: demo
demo:
	@deploy/local/deps build test
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/priced $(BUILD)/lab $(BUILD)/tests/demo/demo
	@$(BUILD)/tests/demo/demo
