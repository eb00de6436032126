apiVersion: apps/v1
kind: Deployment
metadata:
  name: priced
  labels:
    app.kubernetes.io/name: priced
spec:
  replicas: 3
  minReadySeconds: 5
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: priced
  template:
    metadata:
      labels:
        app.kubernetes.io/name: priced
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add PRICED_ variables of their own
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: priced
      containers:
        - name: priced
          image: priced:local
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - configMapRef:
                name: priced
          env:
            - name: PRICED_MYSQL_URL_FILE
              value: /run/priced/mysql-url
            - name: PRICED_REDIS_URL_FILE
              value: /run/priced/redis-url
            - name: PRICED_TOKENS_FILE
              value: /run/priced/tokens
          volumeMounts:
            - name: secrets
              mountPath: /run/priced
              readOnly: true
          # No CPU limit: every write waits for every instance, so one that is throttled slows them all.
          resources:
            requests:
              cpu: "1"
              memory: 512Mi
            limits:
              memory: 768Mi
          # It answers only once the schema is up to date.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 300
          # /healthz ignores the stores. An instance must not be restarted while MySQL is down, since it
          # could not start again.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 3
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: secrets
          secret:
            secretName: priced
            defaultMode: 0440
