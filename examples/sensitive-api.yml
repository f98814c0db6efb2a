# A sensitive API: 10 requests a second for each API key, in bursts of up to 20.
# Check the key ahead of the limiter, or a client gets a new bucket with each key that it makes up.
http:
  routers:
    payments:
      entryPoints: [web]
      rule: PathPrefix(`/payments`)
      middlewares: [payments-limit]
      service: payments

  middlewares:
    payments-limit:
      plugin:
        ratelimiter:
          rate: 10
          burst: 20
          keySource: ["header:X-Api-Key"]
          onMissingKey: deny # 403 without a key
          redis:
            endpoints: ["redis:6379"]

  services:
    payments:
      loadBalancer:
        servers:
          - url: http://backend:8080
