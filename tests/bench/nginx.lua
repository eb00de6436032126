-- The usual OpenResty handler: one GET on a pooled connection.
local redis = require("nginx.redis"):new()
assert(redis:connect("127.0.0.1", tonumber(ngx.var.redis_port)))
local answer = assert(redis:get("answer:" .. ngx.var.uri:sub(#"/redis/" + 1)))
redis:set_keepalive(60000, 128)
ngx.header.content_length = #answer
ngx.print(answer)
