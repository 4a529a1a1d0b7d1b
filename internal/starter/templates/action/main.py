from typing import Any


def execute(params: dict[str, Any], context: dict[str, Any]) -> dict[str, Any]:
    """What it returns is the result, and what it prints is the log."""
    print("Running in", context["projectPath"])
    return {"greeting": f"Hello, {params['name']}!"}
