# make test-web [CASE=...]: priced behind a real nginx cache, and read by Chromium and by Node's fetch.
$(BUILD)/tests/web/real_clients_test: %: %.o $(TEST_ARCHIVES)
	$(LINK_TEST)

.PHONY: test-web
test-web:
	@deploy/local/deps build test web
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/priced $(BUILD)/tests/web/real_clients_test
	@CASE='$(CASE)' tests/run $(BUILD)/tests/web/real_clients_test
