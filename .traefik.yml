displayName: Rate Limiter
type: middleware
import: github.com/ratelimiter/ratelimiter
summary: Rate limits that all gateways share through Redis, and that hold when Redis does not.
iconPath: .assets/icon.png

testData:
  rate: 10
  burst: 20
