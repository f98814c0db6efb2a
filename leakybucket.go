package ratelimiter

import "github.com/ratelimiter/ratelimiter/internal/store"

// leakyBucket is a queue that drains at the rate. Its amount is the queue's length in tokens,
// so a request's turn comes when all before it have drained.
var leakyBucket = &store.Algorithm{Name: "leakyBucket", Step: stepLeakyBucket, Lua: leakyBucketLua, Paced: true}

func stepLeakyBucket(c *store.Charge, now, take float64) bool {
	p := c.Plan
	queue := c.Amount - (now-c.Stamp)*p.Rate/p.Period
	if queue < 0 {
		queue = 0
	}
	taken := p.Burst-queue+store.Slack >= take
	if taken {
		queue += take
	}
	perToken := p.Period / p.Rate
	c.Amount = queue
	c.Left = p.Burst - queue + store.Slack
	c.Reset = queue * perToken
	c.Retry = 0
	if c.Left < p.Cost {
		c.Retry = (queue + p.Cost - p.Burst) * perToken
	}
	if c.Left < 0 {
		c.Left = 0 // the queue was filled under a larger burst
	}
	return taken
}

const leakyBucketLua = `function(queue, stamp, past, rate, period, burst, cost, take)
  queue = math.max(0, queue - (now - stamp) * rate / period)
  local taken = burst - queue + slack >= take
  if taken then queue = queue + take end
  local perToken, left = period / rate, burst - queue + slack
  return taken, math.max(0, left), left < cost and (queue + cost - burst) * perToken or 0, queue * perToken, queue, ''
end`
