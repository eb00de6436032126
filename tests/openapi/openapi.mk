# Checks the OpenAPI file against the specification's own schema. Needs Node.js.
.PHONY: test-openapi
test-openapi:
	@npx --yes --package @seriousme/openapi-schema-validator@2.11.0 validate-api service/http/routes/openapi.json
