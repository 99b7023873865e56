"""Checks the manifests against the schema classes that KServe generates from its OpenAPI."""

import re
from pathlib import Path

import kserve.models
import kubernetes.client
import yaml

MANIFESTS = Path(__file__).parent / "kserve"
# Wherever these manifests have an "object", it is Kubernetes' IntOrString.
SCALARS: dict[str, list[type]] = {"str": [str], "int": [int], "bool": [bool], "object": [int, str]}
MISTAKES = [
    ("runtime.yaml", "protocolVersions", "protocolVersion"),
    ("runtime.yaml", "periodSeconds: 2", "periodSeconds: two"),
    ("runtime.yaml", ", mountPath: /tmp", ""),
    ("service.yaml", "modelFormat:\n        name: onnx", "name: model"),
    ("service.yaml", "minReplicas: 1", "minReplicas: true"),
]


def parse(value: object, schema: str, path: str) -> object:
    """Raises ValueError for an unknown field, a missing one, or one of the wrong type."""
    if type(value) in SCALARS.get(schema, []):
        return value
    if (items := re.fullmatch(r"[Ll]ist\[(.+)]", schema)) and isinstance(value, list):
        return [parse(item, items[1], f"{path}[{index}]") for index, item in enumerate(value)]
    if (entries := re.fullmatch(r"[Dd]ict.str, (.+).", schema)) and isinstance(value, dict):
        return {key: parse(item, entries[1], f"{path}.{key}") for key, item in value.items()}
    model = getattr(kserve.models, schema, None) or getattr(kubernetes.client, schema, None)
    if model is None or not isinstance(value, dict):
        raise ValueError(f"{path}: expected {schema}, got {value!r}")
    attributes = {key: attribute for attribute, key in model.attribute_map.items()}
    if unknown := value.keys() - attributes.keys():
        raise ValueError(f"{path}: {schema} has no {sorted(unknown)}")
    fields = {
        attributes[key]: parse(item, model.openapi_types[attributes[key]], f"{path}.{key}")
        for key, item in value.items()
    }
    return model(**fields)  # which knows the fields that are required


def check(text: str) -> None:
    manifest = yaml.safe_load(text)
    version = manifest["apiVersion"].removeprefix("serving.kserve.io/")
    parse(manifest, version.capitalize() + manifest["kind"], manifest["kind"])


def main() -> None:
    for file in sorted(MANIFESTS.iterdir()):
        check(file.read_text())
        print(f"{file.name} fits KServe's schema")
    for name, right, wrong in MISTAKES:
        try:
            check((MANIFESTS / name).read_text().replace(right, wrong))
        except ValueError:
            continue
        raise AssertionError(f"{name} passes with {wrong!r} in place of {right!r}")


if __name__ == "__main__":
    main()
