# In place of middleware.yaml, for a team that has its own Redis. The Secret must be in the
# Middleware's namespace, and its value shows in Traefik's API.
apiVersion: v1
kind: Secret
metadata:
  name: team-redis
stringData:
  password: change-me
---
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
      redis:
        endpoints: ["redis.team:6379"]
        password: urn:k8s:secret:team-redis:password
