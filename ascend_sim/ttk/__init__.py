"""The plug-in for TTK, the vendor's operator test kit. See docs/ttk.md."""

from pathlib import Path


def ttk_plugin() -> Path:
    """The file to give to TTK's --plugin."""
    return Path(__file__).resolve().with_name("ascend_sim_plugin.py")
