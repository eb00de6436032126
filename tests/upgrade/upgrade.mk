# make test-upgrade [PRODUCTS=1000000]: a rolling upgrade from the last release, which is built from git.
RELEASE_COMMIT := f40bb3e

build/release/build/priced:
	@mkdir -p build/release
	git archive $(RELEASE_COMMIT) | tar -x -C build/release
	@$(MAKE) --no-print-directory -C build/release -j$(JOBS) BUILD=build SANITIZE= >/dev/null

$(BUILD)/tests/upgrade/upgrade: $(BUILD)/tests/upgrade/upgrade.o $(TEST_ARCHIVES)
	$(LINK_TEST)

.PHONY: test-upgrade
test-upgrade:
	@deploy/local/deps build test
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/priced $(BUILD)/tests/upgrade/upgrade
	@$(MAKE) --no-print-directory build/release/build/priced
	@$(BUILD)/tests/upgrade/upgrade $(abspath build/release/build/priced) $(or $(PRODUCTS),20000)
