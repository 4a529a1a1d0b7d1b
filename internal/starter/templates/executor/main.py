from typing import Any


def execute(params: dict[str, Any], context: dict[str, Any]) -> dict[str, Any]:
    """Runs one capability of a type that executor.yaml supports."""
    capability = context["capability"]  # its name, type, path and manifest
    print("Running the capability in", capability["path"])
    return {"ran": capability["name"], "params": params}
