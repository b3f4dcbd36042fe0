"""A procedure as Fortran sees it."""

import struct
from dataclasses import dataclass
from enum import Enum, auto

ADDRESS = "integer(kind=MPI_ADDRESS_KIND)"
COUNT = "integer(kind=MPI_COUNT_KIND)"
OFFSET = "integer(kind=MPI_OFFSET_KIND)"
CHOICE = "type(*)"
DOUBLE = "real(kind=8)"  # Unlike double precision, it keeps its size under -fdefault-real-8.
STRING = "character(len=*)"
C_POINTER = "type(c_ptr)"
KIND_BYTES = {ADDRESS: struct.calcsize("P"), COUNT: 8, OFFSET: 8}


class Untranslatable(Exception):
    """A parameter of the table has no known form in Fortran."""


class Section(Enum):
    """What mpi_f08 does with a buffer that is not contiguous."""

    DESCRIBED = auto()  # A datatype that selects its elements replaces the count and datatype.
    COPIED = auto()
    REFUSED = auto()
    FIRST_ELEMENT = auto()


@dataclass(frozen=True)
class Argument:
    """`type` is that of mpi_f08, and `plain_type` that of the module mpi, where it differs.

    `c_type` is what the entry point receives, and `value` the C++ that turns it into the argument
    of the C procedure. With no `type`, only C has the argument.
    """

    name: str
    type: str = ""
    c_type: str = ""
    value: str = ""
    intent: str = "in"
    shape: str = ""
    plain_type: str = ""
    plain_shape: str = ""
    section: Section = Section.FIRST_ELEMENT
    asynchronous: bool = False
    allocates: bool = False  # Whether `value` may throw.

    @property
    def is_buffer(self) -> bool:
        return self.type == CHOICE


@dataclass(frozen=True)
class Routine:
    """`name` is C's, without its prefix. `call` is C++, with {} where the arguments go."""

    name: str
    arguments: tuple[Argument, ...]
    call: str
    result: str = ""  # The type of a function.
    has_ierror: bool = True
    large: bool = False
    in_f08: bool = True
    error_target: str = "Kind::comm, nullptr"
    refused: str = ""  # The table's option of that name.
    prefix: str = "MPI_"

    @property
    def dummies(self) -> list[Argument]:
        """The arguments that Fortran passes, but for ierror."""
        return [argument for argument in self.arguments if argument.type]

    @property
    def has_buffer(self) -> bool:
        return any(argument.is_buffer for argument in self.arguments)

    @property
    def f08_name(self) -> str:
        """The specific name, which the standard fixes for the sake of profilers."""
        return self.name + ("_f08ts" if self.has_buffer else "_f08")

    @property
    def has_c_pointer_twin(self) -> bool:
        """Whether the module mpi also takes a type(c_ptr) for the address that it returns."""
        return not self.large and any(each.name == "baseptr" for each in self.arguments)
