# The lab server: the usual caching recipes, for `make demo` and `make bench` to compare with.
$(BUILD)/lab: $(addprefix $(BUILD)/tests/lab/,server.o recipes.o stores.o)
	$(LINK_TEST)
