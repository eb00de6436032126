apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: priced
  labels:
    app.kubernetes.io/name: priced
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: priced
