"""Starts one example server, after installing its pinned requirements into its own virtual environment."""

import argparse
import os
import subprocess
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
PORTS = {"pydantic-ai": 8001, "crewai": 8002, "smolagents": 8003}

# These libraries read their switches when they are imported, so they are set before the server starts.
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "OTEL_SDK_DISABLED": "true",
}


def install(example: Path) -> Path:
    """Returns the example's interpreter. The environment is rebuilt only when its requirements have changed."""
    home = example / ".venv"
    python = home / "bin" / "python"
    requirements = example / "requirements.txt"
    installed = home / "requirements.txt"
    if not (python.exists() and installed.exists() and installed.read_text() == requirements.read_text()):
        venv.create(home, clear=True, with_pip=True, symlinks=True)
        # The file pins every package, so there is nothing to resolve.
        pip = [python, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "-r", requirements]
        subprocess.run(pip, check=True)
        installed.write_text(requirements.read_text())
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=PORTS)
    parser.add_argument("--port", type=int, help="0 picks a free port")
    args = parser.parse_args()
    if not (os.environ.get("OPENAI_API_KEY") and os.environ.get("OPENAI_MODEL")):
        parser.error("set OPENAI_API_KEY and OPENAI_MODEL (and OPENAI_BASE_URL for another OpenAI-compatible provider)")

    example = HERE / args.example
    python = install(example)
    port = PORTS[args.example] if args.port is None else args.port
    uvicorn = ["-m", "uvicorn", "server:app", "--app-dir", str(example), "--host", "127.0.0.1", "--port", str(port)]
    os.execve(python, [str(python), *uvicorn], {**os.environ, **NO_TELEMETRY})


if __name__ == "__main__":
    main()
