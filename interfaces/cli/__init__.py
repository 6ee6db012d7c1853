"""The `tactful` command. Heavy imports wait until a command needs them, so help is instant."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from interfaces.cli.arguments import build_parser
from moderation.errors import TactfulError
lazy from interfaces.cli import commands
lazy from interfaces.temporary import private_folder
lazy from interfaces.web.server import serve


def main(words: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack a column's script.
    gc.set_threshold(50_000)  # Importing torch and Gradio would set off many collections.
    # Being told to stop then cleans up as Ctrl+C does, and leaves no users' text behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        with private_folder() as folder:
            if options.command is None:
                serve(options.host, options.port, not options.no_browser, folder)
            else:
                getattr(commands, options.command)(options)
    except TactfulError as error:
        return _fail(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    except KeyboardInterrupt:
        _fail("Stopped.")
        return 130
    return 0


def _fail(message: str) -> int:
    print(f"tactful: {' '.join(message.split())}", file=sys.stderr)
    return 1
