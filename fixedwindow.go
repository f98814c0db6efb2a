package ratelimiter

import "github.com/ratelimiter/ratelimiter/internal/store"

// fixedWindow counts in windows that align to the Unix epoch. Its amount is the tokens taken in the window of its stamp.
var fixedWindow = &store.Algorithm{Name: "fixedWindow", Step: stepFixedWindow, Lua: fixedWindowLua, Window: true}

func stepFixedWindow(c *store.Charge, now, take float64) bool {
	p := c.Plan
	start := float64(int64(now/p.Period)) * p.Period
	if c.Stamp < start {
		c.Amount = 0
	}
	taken := c.Amount+take <= p.Burst
	if taken {
		c.Amount += take
	}
	c.Left = p.Burst - c.Amount
	c.Reset = start + p.Period - now
	c.Retry = 0
	if c.Left < p.Cost {
		c.Retry = c.Reset
	}
	if c.Left < 0 {
		c.Left = 0 // the window was filled under a higher rate
	}
	return taken
}

const fixedWindowLua = `function(count, stamp, past, rate, period, burst, cost, take)
  local start = math.floor(now / period) * period
  if stamp < start then count = 0 end
  local taken = count + take <= burst
  if taken then count = count + take end
  local left, reset = burst - count, start + period - now
  return taken, math.max(0, left), left < cost and reset or 0, reset, count, ''
end`
