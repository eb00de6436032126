# make deps [DEPS='lint bench'] and make run.
DEPS ?= build run test

.PHONY: deps run
deps:
	@deploy/local/deps $(DEPS)

run:
	@deploy/local/deps build run
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@PRICED_BINARY='$(BUILD)/priced' PRICED_LOCAL_DATA="$${PRICED_LOCAL_DATA:-.local}" exec deploy/local/priced-local
