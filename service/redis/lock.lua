-- The read-write lock, one step for several products at once.
-- KEYS: each product's entry, then its lock. ARGV: the step, the channel, then each product's arguments.
-- Numbers that can pass 14 digits are compared, never turned back into text.
--
-- A lock is a MessagePack map. Redis's clock times the waits; only the tokens decide who may fill.
--   w, wt      the writer, and when its lock expires
--   q, qs, qt  the writer next in line, since when it has waited, and when it loses that place
--   r          the loaders: token -> when it came
--   turn       until when readers go first; `rw` asks for such a turn after the present write
--   wake       somebody is waiting for a message
local READ_LOCK_MS, WRITE_LOCK_MS, QUEUE_MS, TURN_MS, KEY_MS = 250, 3000, 200, 20, 10000
local GO, WAIT_FOR_LOADER, WAIT_FOR_WRITER = 0, 1, 2

local KEYS, ARGV, tonumber, pack_lock, unpack_lock = KEYS, ARGV, tonumber, cmsgpack.pack, cmsgpack.unpack
local call, step, channel = redis.call, ARGV[1], ARGV[2]

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A call to Redis costs more than anything else here, so all keys are read with one, and stored at the end.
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
        live = live or now - since < READ_LOCK_MS
        if now - since > KEY_MS then lock.r[token] = nil end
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

-- The second check, and then the read lock: returns a good entry, or lets one reader load, or has it wait.
function steps.read(entry, key, token, epoch, floor, renew_after, waits)
    local text = values[entry]
    local its_epoch, stamp, renew_at = header(text)
    if its_epoch == epoch and tonumber(stamp) >= tonumber(floor) and tonumber(renew_at) > tonumber(renew_after) then
        return text
    end
    local lock, answer = open(key), GO
    if lock.w or (lock.q and not lock.turn) then
        if waits == '0' then return WAIT_FOR_WRITER end -- Writers would sit out a turn that nobody takes.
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

-- Stores a loaded price, but only if the loader's token is still in the lock and Redis has nothing newer.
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
            lock.q, lock.qs, lock.qt = token, since, now + QUEUE_MS
        end
        answer, lock.wake = WAIT_FOR_WRITER, true
    else
        if lock.q == token then lock.q, lock.qs, lock.qt = nil, nil, nil end
        lock.w, lock.wt = token, now + WRITE_LOCK_MS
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
        lock.wt = now + WRITE_LOCK_MS
        save(key, lock)
    end
    return GO
end

local function give_up(entry, key, lock, token)
    if lock.q == token then lock.q, lock.qs, lock.qt = nil, nil, nil end
    if lock.w == token then
        lock.w, lock.wt, lock.rw, lock.turn = nil, nil, nil, lock.rw and now + TURN_MS or nil
    end
    wake(entry, lock)
    save(key, lock)
    return GO
end

-- For a writer that has changed nothing.
function steps.release(entry, key, token)
    return give_up(entry, key, open(key), token)
end

-- The second delete. It runs even if the writer has lost the lock, since that is when an old price can have
-- got in. Dropping the read tokens refuses the fills of loaders that are still under way.
function steps.unlock(entry, key, token)
    local lock = open(key)
    store(entry)
    lock.r = nil
    return give_up(entry, key, lock, token)
end

local run, count, answers = steps[step], #KEYS / 2, {}
local width = (#ARGV - 2) / count
for i = 1, count do
    local at = 2 + (i - 1) * width
    answers[i] = run(KEYS[2 * i - 1], KEYS[2 * i], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3], ARGV[at + 4],
        ARGV[at + 5])
end

-- A Redis that is full lets a script write once it has deleted something. So deletes go first, and a writer
-- deletes even a key that it is about to store again.
local deleted = (step == 'write' or step == 'renew') and touched[1] and { touched[1] } or {}
for i = 1, #touched do
    if not lifetimes[touched[i]] then deleted[#deleted + 1] = touched[i] end
end
if #deleted > 0 then call('DEL', unpack(deleted)) end
for i = 1, #touched do
    local key = touched[i]
    if lifetimes[key] then call('SET', key, values[key], 'PX', lifetimes[key]) end
end
return answers
