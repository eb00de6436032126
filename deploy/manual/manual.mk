# The man page, and `make docs` for the tables of docs/configuration.md.
MANUAL := $(BUILD)/deploy/manual/manual

# Otherwise `sudo make install` would build it, and leave root's files in the build folder.
all: $(BUILD)/priced.1

$(MANUAL): $(MANUAL).o $(BUILD)/libpriced.a
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/priced.1: deploy/manual/priced.1.in $(MANUAL)
	@$(MANUAL) $< >$@.new && mv $@.new $@

.PHONY: docs
docs: $(MANUAL)
	$(MANUAL) docs/configuration.md >$(BUILD)/configuration.md
	cp $(BUILD)/configuration.md docs/configuration.md

$(BUILD)/tests/integration/deploy_test: | $(MANUAL) $(BUILD)/priced.1

-include $(MANUAL).d
