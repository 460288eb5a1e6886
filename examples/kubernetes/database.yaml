# A PostgreSQL database for the replicas. Leave this out if you have one already.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mcpo-database
spec:
  serviceName: mcpo-database
  selector:
    matchLabels: {app: mcpo-database}
  template:
    metadata:
      labels: {app: mcpo-database}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: postgres
          image: postgres:17
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: mcpo-tools, key: database-password}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
          readinessProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: mcpo-database
spec:
  selector: {app: mcpo-database}
  ports:
    - {port: 5432}
