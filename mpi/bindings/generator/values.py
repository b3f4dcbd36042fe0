"""values.hpp: an ABI's constants as C++, with the tables that translate them."""

import re
from typing import Iterator

from .abis import Abi, read_abi
from .headers import NOTICE
from .kinds import HANDLES

# Each family is a set of constants that one parameter may hold.
FAMILIES = {
    "rank": "ANY_SOURCE|PROC_NULL|ROOT",
    "tag": "ANY_TAG",
    "thread_level": "THREAD_.*",
    "comparison": "IDENT|CONGRUENT|SIMILAR|UNEQUAL",
    "topology": "CART|GRAPH|DIST_GRAPH",
    "split_type": "COMM_TYPE_.*",
    "keyval": "KEYVAL_INVALID|TAG_UB|HOST|IO|WTIME_IS_GLOBAL|APPNUM|LASTUSEDCODE|UNIVERSE_SIZE"
              "|MPIX_FT"
              "|WIN_(BASE|SIZE|DISP_UNIT|CREATE_FLAVOR|MODEL)",
    "order": "ORDER_.*",
    "distribution": "DISTRIBUTE_(NONE|BLOCK|CYCLIC)",
    "darg": "DISTRIBUTE_DFLT_DARG",
    "combiner": "COMBINER_.*",
    "typeclass": "TYPECLASS_.*",
    "lock_type": "LOCK_.*",
    "flavor": "WIN_FLAVOR_.*",
    "model": "WIN_UNIFIED|WIN_SEPARATE",
    "whence": "SEEK_.*",
    "verbosity": "T_VERBOSITY_.*",
    "bind": "T_BIND_.*",
    "scope": "T_SCOPE_.*",
    "var_class": "T_PVAR_CLASS_.*",
    "safety": "T_CB_REQUIRE_.*",
    "ordering": "T_SOURCE_.*",
}
# The families that translation.cpp does not treat as permutations.
OTHER_FAMILIES = {
    "code": "SUCCESS|(T_|MPIX_)?ERR_.*",
    "amode": "MODE_(?!NO).*",
    "assertion": "MODE_NO.*",
}
_REMOVED_HANDLES = {"LB": "lower_bound_marker", "UB": "upper_bound_marker"}
# Datatypes that only a foreign ABI names, with their values in mpi/datatypes/named.cpp.
_EXTENSION_HANDLES = {
    "MPIX_C_FLOAT16": "0x3f0",
    "MPIX_BFLOAT16": "0x3f1",
    "MPIX_SHORT_FLOAT": "0x3f2",
    "MPIX_C_SHORT_FLOAT_COMPLEX": "0x3f3",
    "MPIX_CXX_SHORT_FLOAT_COMPLEX": "0x3f4",
    "2COMPLEX": "0x3f5",
    "2DOUBLE_COMPLEX": "0x3f6",
}
_INT_MIN = -2**31


def _pairs(abi: Abi, pattern: str) -> list[tuple[int, int]]:
    standard = read_abi("standard")
    names = {name: name for name in abi.constants} | abi.substitutes
    return [(abi.constant(own).value, standard.constant(name).value)
            for name, own in names.items() if re.fullmatch(pattern, name)]


def _permutation(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Sends each value that only the standard uses to one that only this ABI uses."""
    own, standard = {value for value, _ in pairs}, {value for _, value in pairs}
    return pairs + list(zip(sorted(standard - own), sorted(own - standard)))


def _families(abi: Abi) -> Iterator[str]:
    for name, pattern in (FAMILIES | OTHER_FAMILIES).items():
        pairs = _pairs(abi, pattern)
        if name == "darg" and not abi.is_standard:
            # The standard's value is a block length here. See mpi/datatypes/arrays.cpp.
            length = pairs[0][1]
            pairs.append((length, _INT_MIN + length))
        if name in FAMILIES:
            pairs = _permutation(pairs)
        listed = ", ".join(f"{{{own}, {standard}}}" for own, standard in pairs)
        yield f"inline constexpr std::array<Pair, {len(pairs)}> {name}{{{{{listed}}}}};"


def _handles(abi: Abi, handle: str) -> Iterator[str]:
    standard = {name: hex(each.value) for name, each in read_abi("standard").constants.items()}
    standard |= _REMOVED_HANDLES | _EXTENSION_HANDLES
    own = {name: each for name, each in abi.constants.items() if each.type == f"MPI_{handle}"}
    yield f"using {handle} = Handle<Kind::{handle.lower()}>;"
    for each in own.values():
        if each.symbol:
            yield f"WEFT_API char {each.symbol}[{abi.object_bytes[handle]}];"
    rows = [f"    {{{own[name].symbol or 'nullptr'}, int({own[name].value:#x}), "
            f"{standard[name]}}},"
            for name in sorted(own, key=lambda name: name.endswith("_NULL")) if name in standard]
    yield (f"template <> inline constexpr std::array<Predefined, {len(rows)}> "
           f"predefined<Kind::{handle.lower()}>{{{{")
    yield from rows
    yield "}};\n"


def _constants(abi: Abi) -> Iterator[str]:
    for name, standard in read_abi("standard").constants.items():
        value, type_name = abi.constant(name).value, standard.type.replace("MPI_Status", "Status")
        if type_name == "int":
            yield f"inline constexpr int {name.lower()} = {value};"
        elif type_name.removeprefix("MPI_") not in HANDLES and "_function" not in type_name:
            yield f"inline const auto {name.lower()} = ({type_name}){value};"


def object_definitions(abi: Abi) -> list[str]:
    """The objects whose addresses are handles. Nothing reads or writes them."""
    return [f"alignas(16) char {each.symbol}[sizeof {each.symbol}];"
            for each in abi.constants.values() if each.symbol]


def values_header(abi: Abi) -> str:
    types = "translation/standard" if abi.is_standard else f"foreign/{abi.name}"
    return "\n".join([
        f"// {NOTICE}\n#pragma once\n",
        f'#include "mpi/bindings/{types}.hpp"\n\n#include <weft/base.h>\n',
        "namespace weft::mpi::abi {\n",
        f"inline constexpr bool is_standard = {str(abi.is_standard).lower()};\n",
        *(line for handle in HANDLES for line in _handles(abi, handle)),
        *_constants(abi),
        "\nnamespace family {",
        *_families(abi),
        "} // namespace family\n",
        "} // namespace weft::mpi::abi\n",
    ])
