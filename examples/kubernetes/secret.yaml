# Redis reads the password, and Traefik the URL. Replace change-me in both.
apiVersion: v1
kind: Secret
metadata:
  name: ratelimiter-redis
  namespace: traefik
stringData:
  password: change-me
  url: redis://:change-me@ratelimiter-redis.traefik:6379
