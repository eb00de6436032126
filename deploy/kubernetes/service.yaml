apiVersion: v1
kind: Service
metadata:
  name: priced
  labels:
    app.kubernetes.io/name: priced
spec:
  selector:
    app.kubernetes.io/name: priced
  ports:
    - name: http
      port: 80
      targetPort: http
