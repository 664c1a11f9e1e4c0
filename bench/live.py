"""What pikes costs a service that is running."""

from pathlib import Path

import joining
from measure import Report


def run(folder: Path, report: Report) -> None:
    report.run_parts(
        {
            "redis": lambda: joining.redis(folder, report),
            "holds": lambda: joining.holds(folder, report),
        }
    )
