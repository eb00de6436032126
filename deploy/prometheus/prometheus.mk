.PHONY: test-alerts
test-alerts:
	@deploy/local/deps alerts
	promtool check config --lint-fatal deploy/prometheus/prometheus.yml
	promtool test rules deploy/prometheus/alerts_test.yml
