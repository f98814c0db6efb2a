package store

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"
)

// Script returns the Lua script that decides a batch with these algorithms.
func Script(algorithms []*Algorithm) string {
	var steps []string
	for _, algorithm := range algorithms {
		steps = append(steps, algorithm.Lua)
	}
	return strings.NewReplacer(
		"$STEPS", strings.Join(steps, ",\n"),
		"$SLACK", strconv.FormatFloat(Slack, 'g', -1, 64),
	).Replace(script)
}

// encodePlan gives what the script needs for one key. A positive lease asks for
// that many further requests; a negative one returns those of a lease that went void at voidAt.
func encodePlan(p *Plan, last bool, lease, voidAt float64) string {
	flags := []byte{byte(p.Algorithm + 1), 0, 0}
	if p.DryRun {
		flags[1] = 1
	}
	if last {
		flags[2] = 1
	}
	wire := bytes.NewBuffer(flags)
	_ = binary.Write(wire, binary.LittleEndian, []float64{p.Rate, p.Period, p.Burst, p.Cost, p.Keep, lease, voidAt})
	return wire.String()
}

// The reply is Redis's time, then for each key: the requests granted, left, retry and reset.
// A stored bucket is its amount, its stamp and its past, all as little-endian doubles.
const script = `
if #ARGV == 0 then
  redis.call('TIME')
  redis.call('MGET', KEYS[1])
  redis.call('SET', KEYS[1], '', 'XX')
  return ''
end

local time = redis.call('TIME')
local now, slack = time[1] * 1000000 + time[2], $SLACK
local floor, ceil, sub, pack, unpackString = math.floor, math.ceil, string.sub, struct.pack, struct.unpack
local steps = {$STEPS}

local keys, data = KEYS, ARGV[1]
local stored = redis.call('MGET', unpack(keys))
local plans, written, lifetimes, reply = {}, {}, {}, {now}

local function planAt(i)
  local wire = sub(data, i * 59 - 58, i * 59)
  local plan = plans[wire]
  if not plan then
    local step, dryRun, last, rate, period, burst, cost, keep, lease, voidAt = unpackString('<BBBddddddd', wire)
    plan = {step = steps[step], dryRun = dryRun == 1, last = last == 1, rate = rate, period = period,
      burst = burst, cost = cost, keep = keep, lease = lease, voidAt = voidAt}
    plans[wire] = plan
  end
  return plan
end

-- Works out what taking tokens from bucket i gives, and with commit makes it so.
local function apply(i, plan, take, commit)
  local key = keys[i]
  local value, amount, stamp, past = written[key] or stored[i], 0, 0, ''
  if value and #value >= 16 and #value <= 112 and #value % 8 == 0 then
    amount, stamp = unpackString('<dd', value)
    if not (amount > -1 and amount < 1e16 and stamp > 1e14 and stamp < 1e16 and stamp % 1 == 0) then
      amount, stamp = 0, 0 -- not ours
    elseif #value > 16 then
      past = sub(value, 17)
    end
  end
  -- After the clock has stepped back even a refusal writes, or the bucket would stand still until it caught up.
  local rewound = stamp > now
  if rewound then stamp = now end

  local taken, left, retry, reset
  taken, left, retry, reset, amount, past = plan.step(amount, stamp, past, plan.rate, plan.period, plan.burst, plan.cost, take)
  if commit and (rewound or taken and take ~= 0) then
    written[key] = pack('<dd', amount, now) .. past
    lifetimes[key] = reset > plan.keep and reset or plan.keep
  end
  return taken, left, retry, reset
end

local function settle(i, plan, requests)
  local take, lease = requests * plan.cost, plan.lease
  if lease < 0 then
    -- What has been refilled since the lease went void may already stand in for its tokens.
    take = math.min(0, lease * plan.cost + math.max(0, now - plan.voidAt) * plan.rate / plan.period)
  elseif lease > 0 and requests > 0 then
    local _, left = apply(i, plan, take, false)
    requests = 1 + math.max(0, math.min(lease, floor((left - plan.burst / 2) / plan.cost)))
    take = requests * plan.cost
  end
  local taken, left, retry, reset = apply(i, plan, take, true)
  local at = i * 4
  reply[at - 2] = taken and requests or 0
  reply[at - 1] = left
  reply[at] = retry
  reply[at + 1] = reset
end

local i, count = 1, #keys
while i <= count do
  local plan = planAt(i)
  if plan.last then
    settle(i, plan, 1)
  else
    local stack, enforcedFit, allFit = {}, true, true
    local first = i
    repeat
      plan = planAt(i)
      stack[#stack + 1] = plan
      if not apply(i, plan, plan.cost, false) then
        allFit, enforcedFit = false, enforcedFit and plan.dryRun
      end
      i = i + 1
    until plan.last
    i = i - 1
    for n, each in ipairs(stack) do
      settle(first + n - 1, each, (allFit or enforcedFit and not each.dryRun) and 1 or 0)
    end
  end
  i = i + 1
end

for key, lifetime in pairs(lifetimes) do
  -- A century keeps the expiry within what Redis accepts.
  redis.call('SET', key, written[key], 'PX', lifetime < 3e15 and floor(lifetime / 1000) + 1 or 3e12)
end
return pack('<' .. string.rep('d', #reply), unpack(reply))
`
