"""`annograde plugin install`."""

from .console import say


def install() -> None:
    """Add annograde's operators and panel to the FiftyOne App."""
    from annograde import _plugin

    say(f"Installed the plugin in {_plugin.install()}. Reload the App to use it.")
