# make test-console [CASE=words], bench-console, lint-console and format-console. Only these need Node.js.
# The tools are installed under build/, where `make lint` does not look for files to check.
CONSOLE_TOOLS := build/console/node_modules
CONSOLE_NODE := PRICED_BINARY='$(abspath $(BUILD))/priced' node
CONSOLE_LINT := $(CONSOLE_TOOLS)/.bin/biome check service/console tests/console --error-on-warnings

$(CONSOLE_TOOLS)/.package-lock.json: tests/console/package.json tests/console/package-lock.json
	@command -v npm >/dev/null || deploy/local/deps npm
	@mkdir -p build/console && cp $^ build/console/
	@cd build/console && npm ci --ignore-scripts --no-audit --no-fund

.PHONY: console-programs test-console bench-console lint-console format-console
console-programs: $(CONSOLE_TOOLS)/.package-lock.json
	@deploy/local/deps build run web
	@$(MAKE) --no-print-directory -j$(JOBS) all

test-console: console-programs
	@$(CONSOLE_NODE) --test-reporter=spec $(if $(CASE),--test-name-pattern='$(CASE)') tests/console/run.js

bench-console: console-programs
	@$(CONSOLE_NODE) tests/console/bench.js

lint-console: $(CONSOLE_TOOLS)/.package-lock.json
	@$(CONSOLE_LINT)
	@$(CONSOLE_TOOLS)/.bin/tsc --project service/console
	@$(CONSOLE_TOOLS)/.bin/tsc --project tests/console
	@for file in preact/dist/preact.mjs preact/hooks/dist/hooks.mjs htm/dist/htm.mjs; do \
		cmp $(CONSOLE_TOOLS)/$$file service/console/vendor/$${file##*/} || exit; done

format-console: $(CONSOLE_TOOLS)/.package-lock.json
	@$(CONSOLE_LINT) --write

lint: $(if $(filter service/console/% tests/console/%,$(FILES)),lint-console)
