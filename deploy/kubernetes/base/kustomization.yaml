# Needs a Secret named adrwatch, and KEDA for scaling.yaml. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [migrate.yaml, worker.yaml, collector.yaml, scaling.yaml]
labels:
  - pairs: {app.kubernetes.io/name: adrwatch}
    includeSelectors: true
images:
  - name: adrwatch
    newTag: 0.1.0
configMapGenerator:
  - name: adrwatch
    files: [adrwatch.toml]
patches:
  - path: every-pod.yaml
    target: {kind: Deployment|Job}
  - path: every-daemon.yaml
    target: {kind: Deployment}
