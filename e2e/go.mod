module github.com/ratelimiter/ratelimiter/e2e

go 1.24

require github.com/ratelimiter/ratelimiter v0.0.0

require github.com/gomodule/redigo v1.9.3 // indirect

replace github.com/ratelimiter/ratelimiter => ../
