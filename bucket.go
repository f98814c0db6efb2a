package ratelimiter

import "github.com/ratelimiter/ratelimiter/internal/store"

// tokenBucket starts full and refills continuously. Its amount is the tokens it holds.
var tokenBucket = &store.Algorithm{Name: "tokenBucket", Step: stepTokenBucket, Lua: tokenBucketLua, Leasable: true}

func stepTokenBucket(c *store.Charge, now, take float64) bool {
	p := c.Plan
	tokens := c.Amount + (now-c.Stamp)*p.Rate/p.Period
	if c.Stamp == 0 || tokens > p.Burst {
		tokens = p.Burst
	}
	taken := tokens+store.Slack >= take
	if taken {
		tokens -= take
	}
	perToken := p.Period / p.Rate
	c.Amount = tokens
	c.Left = tokens + store.Slack
	c.Reset = (p.Burst - tokens) * perToken
	c.Retry = 0
	if c.Left < p.Cost {
		c.Retry = (p.Cost - tokens) * perToken
	}
	return taken
}

const tokenBucketLua = `function(tokens, stamp, past, rate, period, burst, cost, take)
  tokens = tokens + (now - stamp) * rate / period
  if stamp == 0 or tokens > burst then tokens = burst end
  local taken = tokens + slack >= take
  if taken then tokens = tokens - take end
  if tokens > burst then tokens = burst end -- a lease came back
  local perToken, left = period / rate, tokens + slack
  return taken, left, left < cost and (cost - tokens) * perToken or 0, (burst - tokens) * perToken, tokens, ''
end`
