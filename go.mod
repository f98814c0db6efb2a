module github.com/ratelimiter/ratelimiter

go 1.21

require (
	github.com/gomodule/redigo v1.9.3
	github.com/traefik/genconf v0.5.2
)
