# Two replicas of the gateway, and their config. docs/replicas.md says how to apply this.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mcpo-config
data:
  config.json: |
    {"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpo-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: mcpo-gateway}
  template:
    metadata:
      labels: {app: mcpo-gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: gateway
          image: mcpo-tools:0.3.0
          args: [up, --host, 0.0.0.0, --port, "8000"]
          env:
            - name: MCPO_API_KEY
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: api-key}}
            - name: MCPO_STORE_URL
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: store-url}}
            - name: MCPO_STORE_KEY
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: store-key}}
          volumeMounts:
            # With a subPath, changes to the ConfigMap would never arrive.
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
  name: mcpo-gateway
spec:
  selector: {app: mcpo-gateway}
  # An MCP session stays with one replica. Behind an ingress, route as examples/nginx-gateways.conf does.
  sessionAffinity: ClientIP
  ports:
    - {port: 8000, targetPort: http}
