apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: adrwatch
          image: adrwatch
          workingDir: /tmp
          env:
            - {name: ADRWATCH_CONFIG, value: /etc/adrwatch/adrwatch.toml}
          envFrom:
            - secretRef: {name: adrwatch}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/adrwatch, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: adrwatch}
        - name: tmp
          emptyDir: {}
