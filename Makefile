# `make` builds build/priced. Other targets live beside what they run, in tests/ and deploy/.
VERSION := 0.2.0
.DEFAULT_GOAL := all

# SANITIZE=address,undefined or SANITIZE=thread builds into a folder of its own.
comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
MYSQL_PACKAGE ?= libmariadb
PACKAGES = libmicrohttpd hiredis $(MYSQL_PACKAGE) libcjson libcurl libevent_core libevent_extra libevent_openssl openssl gnutls glib-2.0 libsodium

CFLAGS ?= $(if $(SANITIZE),-O1,-O2 -D_FORTIFY_SOURCE=2) -g -fstack-protector-strong
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Wno-overlength-strings $(if $(CI),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Looked up on first use, since `make run` installs the packages before it builds.
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $$(patsubst -I%,-isystem %,$$(shell pkg-config --cflags $(PACKAGES))))$(PACKAGE_CFLAGS)
ALL_CPPFLAGS = -D_GNU_SOURCE -DPRICED_VERSION='"$(VERSION)"' -Iservice $(PACKAGE_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -pthread $(WARNINGS) $(SANITIZER_FLAGS) $(CFLAGS)
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lcsv -lm

SOURCES := $(sort $(wildcard service/*/*.c service/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all clean
all: $(BUILD)/priced

$(BUILD)/priced: $(BUILD)/service/main.o $(BUILD)/libpriced.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libpriced.a: $(OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The compiler's dependency files do not list what EMBED() pulls in.
$(filter $(BUILD)/service/redis/%,$(OBJECTS)): $(wildcard service/redis/*.lua)
$(filter $(BUILD)/service/mysql/%,$(OBJECTS)): $(wildcard sql/*.sql sql/*/*.sql)
$(filter $(BUILD)/service/http/%,$(OBJECTS)): $(wildcard service/http/routes/*.json)
$(BUILD)/service/http/routes/console.o: $(shell find service/console -type f)

clean:
	rm -rf build

include $(sort $(wildcard tests/*.mk)) $(sort $(wildcard tests/*/*.mk deploy/*/*.mk))
-include $(OBJECTS:.o=.d) $(BUILD)/service/main.d
