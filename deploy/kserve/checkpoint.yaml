# Serves a checkpoint from the hub, which KServe downloads. It answers /v1/embeddings and /embed too.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: sentences
spec:
  predictor:
    model:
      runtime: tenon
      modelFormat:
        name: huggingface
      protocolVersion: v2
      storageUri: hf://sentence-transformers/all-MiniLM-L6-v2
      args: [--task=embed, --set=truncate=true] # KServe adds these to the runtime's
