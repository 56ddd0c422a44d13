"""What must hold of every report. The harness passes each one that a test asks for through here."""

import functools
import json
import re
from pathlib import Path

# With these, the totals have only their share of the whole heap's peak.
SHARING_FILTERS = {"--focus", "--ignore", "--thread", "--region"}
UNITS = {unit: 1024**n for n, unit in enumerate(["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"])}
HEADLINE = re.compile(r"^peak (?:at most )?([\d.]+) (\w+) +leaked ([\d.]+) (\w+)", re.M)


@functools.cache
def line_count(path, _version):
    return max(len(path.read_bytes().splitlines()), 1)


def check_places(places, folder, traces):
    """No row names a line beyond the end of a script, unless that was edited after the run."""
    recorded = [
        (folder / trace).stat().st_mtime_ns for trace in traces if (folder / trace).exists()
    ]
    for file, line in places:
        path = folder / file
        if path.suffix in (".jl", ".py") and path.is_file():
            version = path.stat().st_mtime_ns
            if version <= min(recorded, default=0):
                assert line <= line_count(path, version), f"{file} has no line {line}"


def check_losses(counts):
    """What is lost is a part of what is leaked, and is either known in full or not at all."""
    if "lost_blocks" not in counts:
        return
    keys = "lost_bytes", "lost_blocks", "indirectly_lost_bytes", "possibly_lost_bytes"
    assert len({counts[key] is None for key in keys}) == 1
    if counts["lost_bytes"] is not None and counts["leaked_bytes"] is not None:
        assert 0 <= counts["indirectly_lost_bytes"] <= counts["lost_bytes"]
        assert counts["lost_bytes"] + counts["possibly_lost_bytes"] <= counts["leaked_bytes"] + 0.01
        assert counts["lost_blocks"] <= counts["live_blocks"]


def check_json(output, folder, is_filtered):
    places = set()

    def note_place(members):
        if isinstance(members.get("file"), str):
            lines = members.get("lines") or [members]
            places.update((members["file"], each["line"]) for each in lines if each.get("line"))
        return members

    document = json.loads(output, object_hook=note_place)
    check_places(places, folder, [process["trace"] for process in document.get("processes", [])])
    if "complete" not in document:
        return
    assert document["complete"] or document["gaps"]
    assert {gap["text"] for gap in document["gaps"]} <= set(document["notes"])
    totals = document["totals"]
    if totals.get("whole_peak_bytes") is not None:
        assert totals["whole_peak_bytes"] >= totals["peak_bytes"]
        assert totals["whole_peak_bytes" if is_filtered else "peak_bytes"] >= totals["leaked_bytes"]
        assert totals["live_blocks"] <= totals["allocations"]
    for counts in totals, *document.get("rows", []):
        check_losses(counts)


def check_report(arguments, output, folder):
    words = [str(word) for word in arguments]
    is_filtered = any(word.split("=")[0] in SHARING_FILTERS for word in words)
    if "--json" in words and output.startswith("{"):
        check_json(output, Path(folder), is_filtered)
    elif not is_filtered:
        for peak, peak_unit, leaked, leaked_unit in HEADLINE.findall(output):
            assert float(peak) * UNITS[peak_unit] >= float(leaked) * UNITS[leaked_unit]
