# Serves examples/digits/digits.onnx, once it is in the folder digits of the volume claim models.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: digits
spec:
  predictor:
    minReplicas: 1
    maxReplicas: 4
    model:
      runtime: tenon
      modelFormat:
        name: onnx
      protocolVersion: v2
      storageUri: pvc://models/digits
