"""Rewrites the reference in docs/parameters.md from the declarations: reference.py WEFT_INFO PAGE

The section of an optional component that was not built stays as it is, so every build agrees.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
MARK = "<!-- `make reference` writes the rest of this page. -->\n"
CORE = "Weft itself"

Fields = dict[str, list[str]]


def read_facts(weft_info: str) -> list[tuple[list[str], str]]:
    """Each line of --parsable, as keys and a value. With no environment, there is no home."""
    output = subprocess.check_output(["env", "-i", weft_info, "--all", "--parsable"], text=True)
    facts = []
    for line in output.splitlines():
        keys, quote, rest = line.partition(':"')
        if quote:
            facts.append((keys.split(":"), json.loads('"' + rest)))
        else:
            facts.append((line.split(":")[:-1], line.split(":")[-1]))
    return facts


def row(name: str, fields: Fields) -> str:
    default, kind, text = (fields[key][0] for key in ("default", "type", "help"))
    if kind.startswith("size") and default != "0":
        default = in_largest_unit(int(default))
    if kind.startswith("list"):
        default = default.replace(",", ", ")
    if fields["scope"] == ["all_eq"]:
        name += " †"
    if aliases := ", ".join(f"`{alias}`" for alias in fields["synonym"]):
        text += f" Also {aliases}."
    cells = (name, f"`{default}`" if default else "", kind, text.replace("<", "&lt;"))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def in_largest_unit(size: int) -> str:
    units = (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1))
    return next(f"{size // factor}{unit}" for unit, factor in units if size % factor == 0)


def declared_sections(weft_info: str) -> dict[str, str]:
    summaries = {}
    parameters: dict[str, dict[str, Fields]] = defaultdict(dict)
    for keys, value in read_facts(weft_info):
        if keys[0] != "mca":
            continue
        _, kind, component, topic, *rest = keys
        owner = CORE if component == "base" else f"{kind}-{component}"
        if topic == "summary":
            summaries[owner] = f"{value}.\n\n"
        elif topic == "param":
            parameters[owner].setdefault(rest[0], defaultdict(list))[rest[1]].append(value)
    head = "| Name | Default | Takes | Meaning |\n|---|---|---|---|\n"
    return {owner: summaries.get(owner, "") + head
            + "".join(row(f"`{name}`", fields) for name, fields in own.items())
            for owner, own in parameters.items()}


def rewrite(page: str, weft_info: str) -> str:
    prose, _, reference = page.partition(MARK)
    configure = (SOURCE / "configure.ac").read_text()
    optional = re.findall(r"WEFT_OPTIONAL_COMPONENT\(\[(.*?)\]", configure)
    written = re.findall(r"\n### (.*)\n\n((?:.*\n)*?)(?=\n### |\Z)", reference)
    kept = {owner: text for owner, text in written if owner in optional}
    sections = kept | declared_sections(weft_info)
    order = sorted(sections, key=lambda owner: (owner != CORE, owner))
    return prose + MARK + "".join(f"\n### {owner}\n\n{sections[owner]}" for owner in order)


if __name__ == "__main__":
    target = Path(sys.argv[2])
    target.write_text(rewrite(target.read_text("utf-8"), sys.argv[1]), "utf-8")
