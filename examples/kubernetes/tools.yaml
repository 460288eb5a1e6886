# Stateless replicas of `serve` in front of the gateway. Clients use http://mcpo-tools:8000/mcp.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpo-tools
spec:
  replicas: 2
  selector:
    matchLabels: {app: mcpo-tools}
  template:
    metadata:
      labels: {app: mcpo-tools}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: tools
          image: mcpo-tools:0.3.0
          # Add an --allow-host for each other name that clients use.
          args: [serve, --http, "0.0.0.0:8000", --allow-host, mcpo-tools]
          env:
            - {name: MCPO_BASE_URL, value: "http://mcpo-gateway:8000"}
            - name: MCPO_API_KEY
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: api-key}}
            - name: MCPO_SERVE_TOKEN
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: serve-token}}
            - name: MCPO_STORE_URL
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: store-url}}
            - name: MCPO_STORE_KEY
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: store-key}}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: data, mountPath: /data}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          livenessProbe:
            httpGet: {path: /health, port: http}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: mcpo-config}
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: mcpo-tools
spec:
  selector: {app: mcpo-tools}
  ports:
    - {port: 8000, targetPort: http}
