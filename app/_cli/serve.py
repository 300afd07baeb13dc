"""`annograde serve`."""

from typing import Annotated

from typer import Argument, Option

import annograde

from .shared import Model, Reading


def command(
    projects: Annotated[
        list[str],
        Argument(
            metavar="PROJECT_ADDRESS",
            help="Projects of one Label Studio server, with its token in LABEL_STUDIO_API_KEY.",
        ),
    ],
    reading: Annotated[Reading, "free_text", "predictions", "accept_choice"],
    host: Annotated[str, Option(metavar="H", help="The interface to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="The port to listen on.")] = 8686,
    public_url: Annotated[
        str | None,
        Option(
            metavar="URL", help="Where Label Studio reaches this service. Without it, it polls."
        ),
    ] = None,
    hook: Annotated[
        str | None,
        Option(metavar="TARGET", help="A URL or module:function to tell of tasks that score low."),
    ] = None,
    hook_below: Annotated[
        float | None,
        Option(metavar="Q", help="The quality under which to tell it. Default: when flagged."),
    ] = None,
    audit: Annotated[
        bool, Option("--audit", help="Also run the checks of audit, which learn.")
    ] = False,
    model: Model = None,
    scorers: Annotated[str | None, Option(metavar="A,B", help="Run only these scorers.")] = None,
    workers: Annotated[int, Option(metavar="N", min=0, help="Scoring processes.")] = 1,
) -> None:
    """Keep Label Studio projects scored as people annotate."""
    import logging

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger("annograde")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    annograde.serve(
        projects,
        host=host,
        port=port,
        public_url=public_url,
        hook=hook,
        hook_below=hook_below,
        audit=audit,
        model=model,
        scorers=scorers,
        workers=workers,
        **reading,
    )
