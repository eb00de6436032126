# The suite on other servers and libraries than Debian's. ONLY and CASE work as for `make test`.
MATRIX := $(CURDIR)/build/matrix

.PHONY: test-mysql test-valkey test-libraries
test-mysql:
	@tests/matrix/install $(MATRIX)/mysql mysql-server=8.4 mysql-client=8.4
	@PRICED_TEST_MYSQL_BIN=$(MATRIX)/mysql/bin $(MAKE) --no-print-directory test

test-valkey:
	@tests/matrix/install $(MATRIX)/valkey valkey-server=9
	@PRICED_TEST_REDIS_BIN=$(MATRIX)/valkey/bin $(MAKE) --no-print-directory test

# Oracle's client is tested with Oracle's server.
test-libraries:
	@tests/matrix/install $(MATRIX)/libraries mysql-devel=8.4 libhiredis=1 libmicrohttpd=1
	@PKG_CONFIG_PATH=$(MATRIX)/libraries/lib/pkgconfig $(MAKE) --no-print-directory test-mysql \
		BUILD=$(BUILD)/libraries MYSQL_PACKAGE=mysqlclient LDFLAGS=-Wl,-rpath,$(MATRIX)/libraries/lib
