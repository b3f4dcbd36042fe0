"""Reads the constants of each ABI."""

from dataclasses import dataclass, field
from functools import cache

from .files import FOLDER
from .table import logical_lines

ABI_NAMES = ("standard", "mpich", "openmpi")


@dataclass(frozen=True)
class Constant:
    """A handle that is an address has a `symbol`, and its `value` is Fortran's."""

    type: str
    value: int
    symbol: str = ""


@dataclass
class Abi:
    """Names lack their prefix MPI_."""

    name: str
    constants: dict[str, Constant] = field(default_factory=dict)
    substitutes: dict[str, str] = field(default_factory=dict)  # For error classes that it lacks.
    object_bytes: dict[str, int] = field(default_factory=dict)

    @property
    def is_standard(self) -> bool:
        return self.name == "standard"

    def constant(self, name: str) -> Constant:
        """One that the table does not list has the standard's value."""
        return self.constants.get(name) or read_abi("standard").constants[name]

    def differs_in(self, *names: str) -> bool:
        standard = read_abi("standard")
        return any(self.constant(name).value != standard.constant(name).value for name in names)


@cache
def read_abi(name: str) -> Abi:
    abi = Abi(name)
    path = FOLDER / ("constants.txt" if abi.is_standard else f"foreign/{name}.txt")
    for _, line in logical_lines(path):
        heading, _, words = line.partition(": ")
        for key, text in (word.split("=") for word in words.split()):
            if heading == "lacks":
                abi.substitutes[key] = text
            elif heading == "bytes":
                abi.object_bytes[key] = int(text)
            else:
                symbol, _, value = text.rpartition("/")
                type_name = "int" if heading.startswith("enum ") else heading
                abi.constants[key] = Constant(type_name, int(value, 0), symbol)
    return abi
