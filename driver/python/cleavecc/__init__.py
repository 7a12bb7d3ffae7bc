"""cleavecc in a notebook: `%load_ext cleavecc` adds the cell magic `%%cuda`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def load_ipython_extension(shell: "InteractiveShell") -> None:
    from cleavecc.notebook import cuda

    shell.register_magic_function(cuda, magic_kind="cell")
