# Login: 5 requests a second for each client address, in bursts of up to 10.
http:
  routers:
    login:
      entryPoints: [web]
      rule: Path(`/login`)
      middlewares: [login-limit]
      service: login

  middlewares:
    login-limit:
      plugin:
        ratelimiter:
          rate: 5
          burst: 10
          keySource: [ip] # behind a load balancer, set ipStrategy as well
          redis:
            endpoints: ["redis:6379"]

  services:
    login:
      loadBalancer:
        servers:
          - url: http://backend:8080
