-- The steps that are about the Redis server itself, and not about a product's lock.
-- ARGV: the step, the channel, then the step's arguments.
local PREFIX_CLAIM_MS, MOST_NOTE_BYTES = 2000, 1000
local NO_INFO, NO_PUBLISH, FULL = 1, 2, 4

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

-- The witness's field `lists` is a note for instances that have no lease: "whole since name:revision ... ". It
-- names the lists that have changed after revision `since`. A new note is not whole, because a flush may have
-- taken an earlier one. It becomes whole when an instance has read the log after seeing the witness's `mark`,
-- and gives the revision of the last list change that it found. From then on, the witness's `revision` is also no
-- lower than that of any write which was answered through this server.
local function update_note(note, changes, checked_revision)
    if changes == '' and not checked_revision then return note end
    local whole, since, rest = note:match('^(%d) (%d+) (.*)')
    local function raise_since(revision)
        if tonumber(revision) > tonumber(since) then since = revision end
    end
    if whole == '0' and checked_revision then
        whole = '1'
        raise_since(checked_revision)
    end
    for change in changes:gmatch('%S+ ') do
        if not (' ' .. rest):find(' ' .. change, 1, true) then rest = rest .. change end
    end
    while #rest > MOST_NOTE_BYTES do
        raise_since(rest:match(':(%d+)'))
        rest = rest:match(' (.*)')
    end
    return whole .. ' ' .. since .. ' ' .. rest
end

if step == 'lists' then
    local witness = need('HMGET', KEYS[1], 'lists', 'revision')
    return { witness[1] or '', witness[2] or '', identify() or '' }
end

-- The witness is a hash with the highest `revision` that it was told of, and that row's `nonce` or 0. If MySQL
-- later lacks that row, it has been restored. `mark` is random, so it changes when Redis is flushed. The hash is
-- written every time, which shows whether this server takes writes. Returns those three fields as they were. The
-- fourth argument has changes for the note.
--
-- With five more, the step also claims the key prefix for one database, and may make the note whole. The claim
-- names that database's `epoch`, `since` when its instances have used the prefix, and `until` when the claim
-- lasts. An instance in another epoch gets the prefix only if its own `since` is no later. So a newcomer is
-- refused, and a new epoch of the same database is not. Also returns the caller's `since` from now on, or 0 if it
-- is refused.
if step == 'witness' then
    local fields = { 'revision', 'nonce', 'mark', 'epoch', 'since', 'until', 'lists' }
    local old = need('HMGET', KEYS[1], unpack(fields))
    local was = { old[1] or ARGV[3], old[2] or ARGV[4], old[3] or ARGV[5] }
    local new = { was[1], was[2], was[3], old[4] or '0', old[5] or '0', old[6] or '0' }
    new[7] = update_note(old[7] or '0 0 ', ARGV[6], ARGV[10] == was[3] and ARGV[11])
    if ARGV[7] then
        local epoch, since, renews, time = ARGV[7], tonumber(ARGV[8]), ARGV[9] == '1', need('TIME')
        local now = time[1] * 1000 + math.floor(time[2] / 1000)
        local claimed = tonumber(new[6]) > now
        if since == 0 then since = now + 1 end
        if claimed and new[4] == epoch then since = math.min(since, tonumber(new[5])) end
        if claimed and tonumber(new[5]) < since then return { was[1], was[2], was[3], '0' } end
        was[4] = string.format('%.0f', since)
        if renews then new[4], new[5], new[6] = epoch, was[4], string.format('%.0f', now + PREFIX_CLAIM_MS) end
    end
    if tonumber(was[1]) < tonumber(ARGV[3]) or (was[1] == ARGV[3] and was[2] == '0') then
        new[1], new[2] = ARGV[3], ARGV[4]
    end
    local words = {}
    for i, field in ipairs(fields) do words[2 * i - 1], words[2 * i] = field, new[i] end
    local answer = redis.pcall('HSET', KEYS[1], unpack(words))
    -- A Redis that is full lets a script write once it has deleted something.
    if is_full(answer) then need('DEL', KEYS[1]) end
    if refusal(answer) then need('HSET', KEYS[1], unpack(words)) end
    return was
end
