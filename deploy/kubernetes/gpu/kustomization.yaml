# Workers on an NVIDIA GPU each. The collector and the migration keep the smaller image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - path: worker.yaml
