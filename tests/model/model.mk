# Checks the Promela model of the protocol with spin.
.PHONY: model
model:
	@tests/model/check.sh build/model
