-- The read-write lock, one step for a batch of products.
-- KEYS: each product's entry, then its lock. ARGV: the step, the channel, then each product's arguments.
-- Numbers that can pass 14 digits are compared, never turned back into text.
--
-- A lock is a MessagePack map. Redis's clock times the waits; only the tokens decide who may fill.
--   w, wt      the writer, and when its hold ends
--   q, qs, qt  the writer next in line, since when it has waited, and when its claim lapses
--   r          the loaders: token -> when it came
--   turn       until when readers go first; `rw` asks for such a turn after the present write
--   wake       somebody is waiting for a message
local READ_HOLD, WRITE_HOLD, CLAIM, TURN, KEY_LIFE = 250, 3000, 200, 20, 10000
local PREFIX_CLAIM = 2000
local GO, WAIT_FOR_LOADER, WAIT_FOR_WRITER = 0, 1, 2
local NO_INFO, NO_PUBLISH, FULL = 1, 2, 4

local KEYS, ARGV, tonumber, pack_lock, unpack_lock = KEYS, ARGV, tonumber, cmsgpack.pack, cmsgpack.unpack
local call, step, channel = redis.call, ARGV[1], ARGV[2]

local function refusal(answer)
    return type(answer) == 'table' and answer.err
end

-- Like `call`, but the error names the command, which Redis's own does not.
local function need(command, ...)
    local answer = redis.pcall(command, ...)
    if refusal(answer) then error(command .. ' was refused: ' .. answer.err, 0) end
    return answer
end

local function is_full(answer)
    return refusal(answer) and answer.err:find('OOM', 1, true)
end

local function clock(time)
    return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Which server this is, and in which replication history. A primary that is set to need replicas and has lost
-- them may be the wrong side of a split, and gives no identity. Nil if INFO is denied.
local function identify()
    local server, replication = redis.pcall('INFO', 'server'), redis.pcall('INFO', 'replication')
    if refusal(server) or refusal(replication) then return nil end
    local run, history = server:match('run_id:(%x+)'), replication:match('master_replid:(%x+)')
    if not (run and history) then return nil end
    local primary = replication:find('role:master', 1, true)
        and not replication:find('min_slaves_good_slaves:0', 1, true)
    return primary and run .. history or ''
end

-- The entries, and the identity of the server that held them in that instant.
if step == 'peek' then
    local entries = call('MGET', unpack(KEYS))
    entries[#KEYS + 1] = identify() or ''
    return entries
end

-- Tries every command that a write needs. Returns the identity, and then what works only in part.
if step == 'probe' then
    local full = is_full(redis.pcall('SET', KEYS[2], '', 'PX', '1000'))
    need('TIME')
    need('MGET', unpack(KEYS))
    need('DEL', KEYS[1])
    need('SET', KEYS[2], '', 'PX', '1000')
    need('DEL', KEYS[2])
    local identity, mute = identify(), refusal(redis.pcall('PUBLISH', channel, 'probe'))
    return { identity or '', (identity and 0 or NO_INFO) + (mute and NO_PUBLISH or 0) + (full and FULL or 0) }
end

-- The witness is the highest log position that anybody has vouched for, with a mark that a flush takes along.
-- It is always written, which shows whether this server takes writes.
--
-- The same hash says whose prefix this is: the `epoch` of a database whose instances have used it `since` some
-- time, and have a claim `until` another. An instance in another epoch may claim it only if it is as old.
if step == 'witness' then
    local fields = { 'revision', 'nonce', 'mark', 'epoch', 'since', 'until' }
    local old = need('HMGET', KEYS[1], unpack(fields))
    local was = { old[1] or ARGV[3], old[2] or ARGV[4], old[3] or ARGV[5] }
    local new = { was[1], was[2], was[3], old[4] or '0', old[5] or '0', old[6] or '0' }
    if ARGV[6] then
        local epoch, since, renews, now = ARGV[6], tonumber(ARGV[7]), ARGV[8] == '1', clock(need('TIME'))
        local claimed = tonumber(new[6]) > now
        if since == 0 then since = now + 1 end
        if claimed and new[4] == epoch then since = math.min(since, tonumber(new[5])) end
        if claimed and tonumber(new[5]) < since then return { was[1], was[2], was[3], '0' } end
        was[4] = string.format('%.0f', since)
        if renews then new[4], new[5], new[6] = epoch, was[4], string.format('%.0f', now + PREFIX_CLAIM) end
    end
    if tonumber(was[1]) < tonumber(ARGV[3]) then new[1], new[2] = ARGV[3], ARGV[4] end
    local words = {}
    for i, field in ipairs(fields) do words[2 * i - 1], words[2 * i] = field, new[i] end
    local answer = redis.pcall('HSET', KEYS[1], unpack(words))
    -- A Redis that is full lets a script write once it has deleted something.
    if is_full(answer) then need('DEL', KEYS[1]) end
    if refusal(answer) then need('HSET', KEYS[1], unpack(words)) end
    return was
end

local now = clock(call('TIME'))

-- A call to Redis costs more than anything else here, so the batch is read with one, and stored at the end.
local values, lifetimes, touched = {}, {}, {}
for i, value in ipairs(call('MGET', unpack(KEYS))) do values[KEYS[i]] = value end

-- With no value, it deletes.
local function store(key, value, lifetime)
    if lifetimes[key] == nil then touched[#touched + 1] = key end
    values[key], lifetimes[key] = value, lifetime or false
end

local function open(key)
    local packed = values[key]
    if not packed then return {} end
    local lock = unpack_lock(packed)
    if lock.w and lock.wt <= now then lock.w, lock.wt = nil, nil end
    if lock.q and lock.qt <= now then lock.q, lock.qs, lock.qt = nil, nil, nil end
    if lock.turn and lock.turn <= now then lock.turn = nil end
    return lock
end

local function save(key, lock)
    if lock.w or lock.q or lock.r or lock.turn then
        store(key, pack_lock(lock), '10000')
    else
        store(key)
    end
end

local function has_live_loader(lock)
    if not lock.r then return false end
    local live = false
    for token, since in pairs(lock.r) do
        live = live or now - since < READ_HOLD
        if now - since > KEY_LIFE then lock.r[token] = nil end
    end
    return live
end

local function wake(entry, lock)
    if lock.wake then redis.pcall('PUBLISH', channel, 'wake ' .. entry:match('{(.*)}')) end
    lock.wake = nil
end

local function header(text)
    if text then return text:match('^(%d+) (%d+) (%d+) ') end
end

local steps = {}

function steps.read(entry, key, token, epoch, floor, renew_after)
    local text = values[entry]
    local its_epoch, stamp, renew_at = header(text)
    if its_epoch == epoch and tonumber(stamp) >= tonumber(floor) and tonumber(renew_at) > tonumber(renew_after) then
        return text
    end
    local lock, answer = open(key), GO
    if lock.w or (lock.q and not lock.turn) then
        answer, lock.rw, lock.wake = WAIT_FOR_WRITER, true, true
    elseif has_live_loader(lock) then
        answer, lock.wake = WAIT_FOR_LOADER, true
    else
        lock.r = lock.r or {}
        lock.r[token], lock.turn = now, nil
    end
    save(key, lock)
    return answer
end

-- An empty `text` gives the lock up without filling. With a `ttl` of 0, it is stored only for those who wait.
function steps.fill(entry, key, token, text, ttl)
    local lock = open(key)
    if not (lock.r and lock.r[token]) then return WAIT_FOR_WRITER end
    if ttl == '0' then ttl = lock.wake and '1000' end
    if text ~= '' and ttl then
        local old_epoch, old_stamp = header(values[entry])
        local epoch, stamp
        if old_epoch then epoch, stamp = header(text) end
        if not old_epoch or old_epoch ~= epoch or tonumber(old_stamp) <= tonumber(stamp) then
            store(entry, text, ttl)
        end
    end
    lock.r[token] = nil
    if not next(lock.r) then lock.r = nil end
    wake(entry, lock)
    save(key, lock)
    return GO
end

-- The writer takes the lock at once, which keeps new readers out, and then lets a loader finish.
function steps.write(entry, key, token, waited)
    local lock, answer = open(key), GO
    if lock.w ~= token and (lock.w or lock.turn or (lock.q and lock.q ~= token)) then
        local since = now - tonumber(waited)
        if not lock.q or lock.q == token or since < lock.qs then
            lock.q, lock.qs, lock.qt = token, since, now + CLAIM
        end
        answer, lock.wake = WAIT_FOR_WRITER, true
    else
        if lock.q == token then lock.q, lock.qs, lock.qt = nil, nil, nil end
        lock.w, lock.wt = token, now + WRITE_HOLD
        if has_live_loader(lock) then
            answer, lock.wake = WAIT_FOR_LOADER, true
        else
            lock.r = nil
            store(entry)
        end
    end
    save(key, lock)
    return answer
end

function steps.renew(_, key, token)
    local lock = open(key)
    if lock.w == token then
        lock.wt = now + WRITE_HOLD
        save(key, lock)
    end
    return GO
end

local function let_go(entry, key, lock, token)
    if lock.q == token then lock.q, lock.qs, lock.qt = nil, nil, nil end
    if lock.w == token then
        lock.w, lock.wt, lock.rw, lock.turn = nil, nil, nil, lock.rw and now + TURN or nil
    end
    wake(entry, lock)
    save(key, lock)
    return GO
end

-- For a writer that has changed nothing.
function steps.release(entry, key, token)
    return let_go(entry, key, open(key), token)
end

-- The second delete. It does not need the lock: a writer that lost it needs this most.
function steps.unlock(entry, key, token)
    local lock = open(key)
    store(entry)
    lock.r = nil
    return let_go(entry, key, lock, token)
end

local run, count, answers = steps[step], #KEYS / 2, {}
local width = (#ARGV - 2) / count
for i = 1, count do
    local at = 2 + (i - 1) * width
    answers[i] = run(KEYS[2 * i - 1], KEYS[2 * i], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3], ARGV[at + 4])
end

-- A Redis that is full lets a script write once it has deleted something. So deletes go first, and a writer
-- deletes even a key that it is about to store again.
local doomed = (step == 'write' or step == 'renew') and touched[1] and { touched[1] } or {}
for i = 1, #touched do
    if not lifetimes[touched[i]] then doomed[#doomed + 1] = touched[i] end
end
if #doomed > 0 then call('DEL', unpack(doomed)) end
for i = 1, #touched do
    local key = touched[i]
    if lifetimes[key] then call('SET', key, values[key], 'PX', lifetimes[key]) end
end
return answers
