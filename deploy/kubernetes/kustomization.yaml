# priced alone: MySQL, Redis and the Secret `priced` are yours. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
configMapGenerator:
  - name: priced
    literals:
      # These three keep a pod within its memory limit. With no CPU limit, the default would be a worker for
      # each CPU of the node.
      - PRICED_THREADS=2
      - PRICED_MAX_CONNECTIONS=4096
      - PRICED_MEMORY_CACHE_MB=256
      # Time for the endpoint's removal to reach every proxy before the port closes.
      - PRICED_DRAIN_DELAY_MS=10000
