"""Runs the benchmarks named on the command line, or all. Each is a module here with a run()."""

import importlib
import sys
import tempfile
from pathlib import Path

from measure import Report, describe_machine

HERE = Path(__file__).resolve().parent


def main(words: list[str]) -> int:
    # "events.scope" is one part of a benchmark.
    asked = [(name, part) for name, _, part in (word.partition(".") for word in words)]
    known = sorted(path.stem for path in HERE.glob("*.py") if "\ndef run(" in path.read_text())
    for name, _ in asked:
        if not any(f"{module}_".startswith(f"{name}_") for module in known):
            print(f"dev: no benchmark is called {name}; try {', '.join(known)}", file=sys.stderr)
            return 2
    print(describe_machine())
    # "memory" stands for memory_refs too, unless a part of it is named.
    chosen = [
        (module, part)
        for name, part in asked
        for module in known
        if module == name or (module.startswith(f"{name}_") and not part)
    ]
    for name, part in dict.fromkeys(chosen or [(module, "") for module in known]):
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory(prefix="pikes-bench-") as folder:
            importlib.import_module(name).run(Path(folder), Report(part))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
