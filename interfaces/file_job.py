"""Label a table in the background, and write its downloads."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from interfaces.jobs import Job
from moderation.errors import TactfulError
from moderation.labelling import Summary, label_table
from moderation.moderator import Moderator
from moderation.tables.table import Table
from moderation.tables.writing import write_table


@dataclass(frozen=True)
class FileResult:
    name: str
    summary: Summary
    csv: Path
    xlsx: Path | None
    xlsx_problem: str


def start_file_job(
    moderator: Moderator, table: Table, column: int, language: str, name: str, folder: Path
) -> Job[FileResult]:
    def work(report: Callable[[float], None]) -> FileResult:
        labelled = label_table(moderator, table, column, language, report)
        # Cut, so that a long name in a script of three bytes a letter still fits a file system.
        csv, xlsx = (folder / f"{Path(name).stem[:60]}-labelled.{end}" for end in ("csv", "xlsx"))
        write_table(labelled.table, csv)
        try:
            write_table(labelled.table, xlsx)
        except TactfulError as error:
            return FileResult(name, labelled.summary, csv, None, str(error))
        return FileResult(name, labelled.summary, csv, xlsx, "")

    return Job(work, len(table))
