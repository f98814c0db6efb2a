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
		"$BUSYGAP", strconv.Itoa(leasePeriod/hotUses),
		"$SLACK", strconv.FormatFloat(Slack, 'g', -1, 64),
	).Replace(script)
}

// encodePlan gives what the script needs for one key. A positive lease asks for
// that many further requests; a negative one returns those of a lease that went void at voidAt.
func encodePlan(p *Plan, last bool, lease, voidAt float64) string {
	flags := []byte{byte(p.Algorithm + 1), 0, 0, 0}
	if p.DryRun {
		flags[1] = 1
	}
	if last {
		flags[2] = 1
	}
	if p.maxLease > 0 {
		flags[3] = 1
	}
	wire := bytes.NewBuffer(flags)
	_ = binary.Write(wire, binary.LittleEndian, []float64{p.Rate, p.Period, p.Burst, p.Cost, p.Keep, lease, voidAt})
	return wire.String()
}

// busyMark stands for a retry of 0 on a bucket that could be leased and was last used just now.
const busyMark = -1

// The reply is Redis's time, then for each key: the requests granted, left, retry and reset.
// A stored bucket is its amount, its stamp and its past, all as little-endian doubles.
const script = `
if #ARGV == 0 then
  redis.call('TIME')
  redis.call('MGET', KEYS[1])
  redis.call('SET', KEYS[1], '', 'XX')
  return ''
end

local call, floor, sub, pack, unpackString = redis.call, math.floor, string.sub, struct.pack, struct.unpack
local time = call('TIME')
local now, slack, busyGap = time[1] * 1000000 + time[2], $SLACK, $BUSYGAP
local steps = {$STEPS}

local keys, data = KEYS, ARGV[1]
local stored = call('MGET', unpack(keys))
local plans, written, rewritten, reply = {}, {}, {}, {now}

-- Puts into the reply what taking tokens from bucket i gives, and with commit makes it so.
local function apply(i, plan, requests, take, commit)
  local key = keys[i]
  local earlier = written[key]
  local value, amount, stamp, past = earlier or stored[i], 0, 0, ''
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
    value = pack('<dd', amount, now)
    if past ~= '' then value = value .. past end
    written[key] = value
    -- Long enough to tell that the bucket is busy, and at most a century, which Redis accepts.
    local lifetime = reset > plan.keep and reset or plan.keep
    if lifetime < busyGap then lifetime = busyGap elseif lifetime > 3e15 then lifetime = 3e15 end
    lifetime = floor(lifetime / 1000) + 1
    if earlier then rewritten[key] = lifetime else call('SET', key, value, 'PX', lifetime) end
  end
  if now - stamp < busyGap and retry == 0 and plan.leasable then retry = -1 end
  i = i * 4
  reply[i - 2] = taken and requests or 0
  reply[i - 1] = left
  reply[i] = retry
  reply[i + 1] = reset
  return taken, left
end

local function applyLease(i, plan)
  local requests, take = 1, nil
  if plan.lease < 0 then
    -- What has been refilled since the lease went void may already stand in for its tokens.
    take = math.min(0, plan.lease * plan.cost + math.max(0, now - plan.voidAt) * plan.rate / plan.period)
  else
    local _, left = apply(i, plan, 1, plan.cost, false)
    requests = 1 + math.max(0, math.min(plan.lease, floor((left - plan.burst / 2) / plan.cost)))
  end
  apply(i, plan, requests, take or requests * plan.cost, true)
end

local function readPlan(wire)
  local step, dryRun, last, leasable, rate, period, burst, cost, keep, lease, voidAt = unpackString('<BBBBddddddd', wire)
  plans[wire] = {step = steps[step], dryRun = dryRun == 1, last = last == 1, leasable = leasable == 1,
    rate = rate, period = period, burst = burst, cost = cost, keep = keep, lease = lease, voidAt = voidAt,
    charge = lease == 0 and apply or applyLease}
  return plans[wire]
end

local stack, depth, enforcedFit, allFit = {}, 0, true, true
for i = 1, #keys do
  local wire = sub(data, i * 60 - 59, i * 60)
  local plan = plans[wire] or readPlan(wire)
  if depth == 0 and plan.last then
    plan.charge(i, plan, 1, plan.cost, true)
  else
    -- Several limits must all be seen to fit before any is charged.
    depth = depth + 1
    stack[depth] = plan
    if not apply(i, plan, 1, plan.cost, false) then
      allFit, enforcedFit = false, enforcedFit and plan.dryRun
    end
    if plan.last then
      for n = 1, depth do
        plan = stack[n]
        if allFit or enforcedFit and not plan.dryRun then
          plan.charge(i - depth + n, plan, 1, plan.cost, true)
        else
          apply(i - depth + n, plan, 0, 0, true)
        end
      end
      depth, enforcedFit, allFit = 0, true, true
    end
  end
end

for key, lifetime in pairs(rewritten) do
  call('SET', key, written[key], 'PX', lifetime)
end
return pack('<' .. string.rep('d', #reply), unpack(reply))
`
