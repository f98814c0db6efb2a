package ratelimiter

import "github.com/ratelimiter/ratelimiter/internal/store"

// slidingWindow counts the current sub-window and all that overlap the last period, so no stretch
// of one period admits too many. Its amount is the current count; its past is the others, newest first.
var slidingWindow = &store.Algorithm{Name: "slidingWindow", Step: stepSlidingWindow, Lua: slidingWindowLua, Window: true}

const subWindows = 12

func stepSlidingWindow(c *store.Charge, now, take float64) bool {
	p := c.Plan
	width := p.Period / subWindows
	current := int64(now / width)
	if shift := current - int64(c.Stamp/width); shift > 0 {
		shiftSubWindows(c, shift)
	}
	used := c.Amount
	for _, count := range c.Past {
		used += count
	}
	taken := used+take <= p.Burst
	if taken {
		c.Amount += take
		used += take
	}
	c.Left = p.Burst - used
	// The current count leaves then, and each older one a sub-window sooner. The added microsecond covers rounding.
	c.Reset = float64(current+subWindows+1)*width - now + 1
	c.Retry = 0
	if c.Left < p.Cost {
		c.Retry = c.Reset - ageThatFrees(c.Past, p.Cost-c.Left)*width
	}
	if c.Amount == 0 {
		c.Reset -= ageThatFrees(c.Past, used) * width
	}
	if c.Left < 0 {
		c.Left = 0 // the window was filled under a higher rate
	}
	return taken
}

func shiftSubWindows(c *store.Charge, shift int64) {
	older := c.Past
	c.Past = nil
	if shift <= subWindows {
		c.Past = make([]float64, subWindows)
		c.Past[shift-1] = c.Amount
		copy(c.Past[shift:], older)
	}
	c.Amount = 0
}

// ageThatFrees returns the age of the sub-window with whose leaving the wanted tokens are free.
func ageThatFrees(past []float64, wanted float64) float64 {
	age := subWindows + 1
	for wanted > 0 && age > 0 {
		age--
		if age > 0 && age <= len(past) {
			wanted -= past[age-1]
		}
	}
	return float64(age)
}

const slidingWindowLua = `function(count, stamp, past, rate, period, burst, cost, take)
  local width = period / 12
  local current = math.floor(now / width)
  local shift = current - math.floor(stamp / width)
  if shift > 12 then
    count, past = 0, ''
  elseif shift > 0 then
    count, past = 0, string.sub(string.rep('\0', 8 * (shift - 1)) .. struct.pack('<d', count) .. past, 1, 8 * 12)
  end
  local used, ages = count, #past / 8
  local counts = ages > 0 and {struct.unpack('<' .. string.rep('d', ages), past)}
  for age = 1, ages do used = used + counts[age] end
  local taken = used + take <= burst
  if taken then count, used = count + take, used + take end

  local left, reset, retry = burst - used, (current + 13) * width - now + 1, 0
  if left < cost or count == 0 then
    local function ageThatFrees(wanted)
      local age = 13
      while wanted > 0 and age > 0 do
        age = age - 1
        if age > 0 and age <= ages then wanted = wanted - counts[age] end
      end
      return age
    end
    if left < cost then retry = reset - ageThatFrees(cost - left) * width end
    if count == 0 then reset = reset - ageThatFrees(used) * width end
  end
  return taken, math.max(0, left), retry, reset, count, past
end`
