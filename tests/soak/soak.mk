# make soak [MINUTES=30]: mixed traffic on two instances, which fails if their memory or descriptors grow.
$(BUILD)/tests/soak/soak: $(BUILD)/tests/soak/soak.o $(TEST_ARCHIVES)
	$(LINK_TEST)

.PHONY: soak
soak:
	@deploy/local/deps build test
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/priced $(BUILD)/tests/soak/soak
	@$(BUILD)/tests/soak/soak $(or $(MINUTES),30)
