# One Redis that keeps nothing on disk: after a restart, every bucket is full again.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ratelimiter-redis
  namespace: traefik
spec:
  # Two pods behind the Service would each hold their own buckets.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: ratelimiter-redis
  template:
    metadata:
      labels:
        app: ratelimiter-redis
    spec:
      containers:
        - name: redis
          image: redis:8-alpine
          args: [--requirepass, $(REDIS_PASSWORD), --save, "", --maxmemory, 128mb, --maxmemory-policy, volatile-ttl]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: ratelimiter-redis
                  key: password
          ports:
            - name: redis
              containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: redis
          resources:
            requests:
              cpu: 100m
              memory: 192Mi
---
apiVersion: v1
kind: Service
metadata:
  name: ratelimiter-redis
  namespace: traefik
spec:
  selector:
    app: ratelimiter-redis
  ports:
    - port: 6379
      targetPort: redis
