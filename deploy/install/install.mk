# make install [PREFIX=/usr/local] [DESTDIR=], make uninstall and make deb.
PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
DEB_ROOT := $(abspath $(BUILD))/deb/debian/priced

.PHONY: install uninstall deb
install: $(BUILD)/priced $(BUILD)/priced.1
	install -D -t '$(INSTALL_ROOT)/bin' $(BUILD)/priced deploy/local/priced-local
	install -D -m 644 -t '$(INSTALL_ROOT)/share/man/man1' $(BUILD)/priced.1
	ln -sf priced.1 '$(INSTALL_ROOT)/share/man/man1/priced-local.1'
	install -D -m 644 -t '$(INSTALL_ROOT)/share/doc/priced' $(wildcard docs/*.*)
	install -D -m 644 -t '$(INSTALL_ROOT)/share/doc/priced/licenses' $(wildcard service/console/vendor/*.LICENSE)
	install -D -m 644 -t '$(INSTALL_ROOT)/share/priced' deploy/install/priced.env \
		$(wildcard sql/grants/* deploy/redis/*.conf) deploy/prometheus/alerts.yml deploy/grafana/priced.json
	install -D -m 644 -t '$(INSTALL_ROOT)/share/priced/nginx' $(wildcard deploy/nginx/*)
	install -D -m 644 -t '$(INSTALL_ROOT)/share/priced/haproxy' deploy/haproxy/haproxy.cfg
	sed 's|@PREFIX@|$(PREFIX)|' deploy/install/priced.service.in | \
		install -D -m 644 /dev/stdin '$(INSTALL_ROOT)/lib/systemd/system/priced.service'

uninstall:
	cd '$(INSTALL_ROOT)' && rm -rf bin/priced bin/priced-local share/man/man1/priced.1 \
		share/man/man1/priced-local.1 share/doc/priced share/priced lib/systemd/system/priced.service

deb:
	@deploy/local/deps build deb
	rm -rf '$(BUILD)/deb'
	@$(MAKE) --no-print-directory -j$$(nproc) install PREFIX=/usr DESTDIR='$(DEB_ROOT)'
	deploy/install/make-deb '$(DEB_ROOT)' $(VERSION) '$(BUILD)'
