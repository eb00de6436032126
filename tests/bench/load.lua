-- wrk's requests; load.c passes the arguments. There is no response(), which would make wrk the limit.
local before_id, after_id, id_prefix, products, write_share, lookup_ids, generation
local read_head, read_tail, pick, scattered
local ready_reads = {}

local turn = 0
local pickers = {
    uniform = function() return math.random(products) end,
    -- Close to Zipf's law: product n is asked for about 1/n as often as the first.
    skewed = function() return math.floor((products + 1) ^ math.random()) end,
    -- Steps by a prime, so that neighbours in the index are not asked for together.
    once = function()
        turn = turn + 1
        return turn * 7919 % products + 1
    end,
}
pickers.scattered = pickers.uniform -- for each id of a lookup, and not only for the first

function init(args)
    before_id, after_id = args[1]:match("(.*){id}(.*)")
    id_prefix, products, pick = args[2], tonumber(args[3]), pickers[args[4]]
    write_share, lookup_ids, generation = tonumber(args[5]), tonumber(args[6]), tonumber(args[7])
    local authorization = "Bearer " .. args[8]
    if args[9] == "yes" then wrk.headers["Authorization"] = authorization end
    scattered = args[4] == "scattered"
    read_head, read_tail = wrk.format("GET", args[1]):match("(.*){id}(.*)")
    read_head = read_head .. id_prefix
    for product = 1, math.min(products, 10000) do
        ready_reads[product] = read_head .. product .. read_tail
    end
    wrk.headers["Authorization"] = authorization
    math.randomseed(generation)
end

-- Every write is a change, and keeps the last three digits that the checks look for.
local function write()
    local product = pick()
    generation = generation + 1
    return wrk.format("PUT", before_id .. id_prefix .. product .. after_id, nil,
        string.format('{"price":"%.0f.00"}', generation * 1000 + product % 1000))
end

local function lookup()
    local first, ids = pick(), {}
    for i = 1, lookup_ids do
        ids[i] = scattered and pick() or (first + i * 7) % products + 1
    end
    return wrk.format("POST", "/prices/lookup", nil,
        '{"ids":["' .. id_prefix .. table.concat(ids, '","' .. id_prefix) .. '"]}')
end

function request()
    if lookup_ids > 0 then
        return lookup()
    elseif write_share > 0 and math.random() < write_share then
        return write()
    end
    local product = pick()
    return ready_reads[product] or read_head .. product .. read_tail
end

function done(summary, latency)
    local errors = summary.errors
    print(string.format("result %d %d %d %d", summary.requests, summary.duration, latency:percentile(99),
        errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
