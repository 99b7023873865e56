# Tenon as a KServe runtime. docs/clusters.md is the guide.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: tenon
spec:
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  supportedModelFormats:
    # Services ask for this runtime by name, so it takes none away from Triton.
    - name: onnx
      version: "1"
      autoSelect: false
    - name: huggingface
      version: "1"
      autoSelect: false
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: tenon # replace this with the name under which you push the image
      # A lone model takes the name of its InferenceService. Several keep their own.
      args: [serve, "--http=:8080", "--grpc=:9000", "{{.Name}}=/mnt/models"]
      # The server answers nothing until its models are loaded.
      startupProbe:
        httpGet: { path: /v2/health/ready, port: 8080 }
        periodSeconds: 2
        failureThreshold: 300
      readinessProbe:
        httpGet: { path: /v2/health/ready, port: 8080 }
      # Knative points this probe at the service's port, where gRPC would fail one over HTTP.
      livenessProbe:
        tcpSocket: { port: 8080 }
        timeoutSeconds: 5
      resources:
        requests: { cpu: "2", memory: 2Gi }
        limits: { cpu: "2", memory: 2Gi }
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
        seccompProfile: { type: RuntimeDefault }
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
  volumes:
    - { name: tmp, emptyDir: {} }
