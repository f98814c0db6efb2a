# With no redis section, the buckets live in the Redis that RATELIMITER_REDIS_URL names.
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  name: api-limit
spec:
  plugin:
    ratelimiter:
      rate: 5
      period: 1h
      keySource: ["header:X-User-Id"]
