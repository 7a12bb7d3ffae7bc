"""The cell magic."""

import html
import importlib.metadata
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from IPython.core.error import UsageError
from IPython.display import display

OWN_FLAGS = {"--inspect", "--no-raise-error"}


def cuda(line: str, cell: str) -> None:
    """Builds the cell as a CUDA program, and runs it.

    %%cuda [--check] [--inspect] [--no-raise-error] [cleavecc's other flags]

    --check           Run it under the checker, which reports faults at the cell's lines.
    --inspect         Show its IR, PTX and SASS. It then runs only with --run or --check.
    --no-raise-error  Let the notebook go on if it does not compile, or fails.
    """
    words = shlex.split(line)
    with tempfile.TemporaryDirectory(prefix="cleavecc-cell-") as name:
        folder = Path(name)
        source, page = folder / "cell.cu", folder / "cell.html"
        # The magic is the cell's first line.
        source.write_text("\n" + cell, encoding="utf-8")
        flags = [word for word in words if word not in OWN_FLAGS]
        if "--inspect" in words:
            flags += ["--inspect", str(page)]
        if "--inspect" not in words or {"--run", "--check"} & set(words):
            flags += ["--run", "-o", str(folder / "cell")]
        status = _run([_compiler(), "-I.", str(source), *flags], hidden=f"{folder}/")
        if page.exists():
            _show(page.read_text(encoding="utf-8"))
    if status != 0 and "--no-raise-error" not in words:
        ending = f"signal {-status}" if status < 0 else f"status {status}"
        raise UsageError(f"the cell ended with {ending}")


def _compiler() -> str:
    """The wheel's own, whose folder a notebook's PATH may lack."""
    wheels = importlib.metadata.distributions(name="cleavecc")
    files = (file for wheel in wheels for file in wheel.files or [])
    return next(
        (str(it.locate()) for it in files if it.parts[-2:] == ("bin", "cleavecc")), "cleavecc"
    )


def _run(command: list[str], hidden: str) -> int:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for text in process.stdout or []:
                sys.stdout.write(text.replace(hidden, ""))
        except KeyboardInterrupt:
            process.terminate()
            raise
    return process.returncode


def _show(page: str) -> None:
    style = "width: 100%; height: 640px; border: 1px solid gray; resize: vertical"
    frame = (
        f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
    )
    display({"text/html": frame, "text/plain": "The page of cleavecc --inspect"}, raw=True)
