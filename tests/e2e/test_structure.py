"""The shape of the code: rules that a compiler does not check. docs/internals.md gives the reasons."""

import functools
import graphlib
import re
import struct

from elftools.elf.elffile import ELFFile

from harness import BUILD, SOURCE

INSTRUCTION = struct.Struct("<BBhi")
CALL = 0x85
LAYERS = ["bpf/shared", "lib/util", "lib/syscalls", "lib/events", "lib/report", "lib/stacks", "lib/pmusys",
          "daemon/containers",
          "daemon/counters", "daemon/regions", "daemon/bpf", "daemon/store", "daemon/stacks", "daemon/profile",
          "daemon/report", "daemon/history", "daemon/config", "daemon/doctor", "daemon/web",
          "daemon/api", "daemon/http"]


@functools.cache
def probe_functions():
    """The functions that each one calls."""
    with open(BUILD / "bpf/pmusys.o", "rb") as file:
        elf = ELFFile(file)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        defined = [each for each in symbols if each["st_info"]["type"] == "STT_FUNC" and each["st_size"]]
        starts = {(each["st_shndx"], each["st_value"]): each.name for each in defined}
        functions = {}
        for symbol in defined:
            section = elf.get_section(symbol["st_shndx"])
            relocations = elf.get_section_by_name(f".rel{section.name}")
            targets = {each["r_offset"]: symbols[each["r_info_sym"]] for each in relocations.iter_relocations()}
            start = symbol["st_value"]
            code = list(INSTRUCTION.iter_unpack(section.data()[start:start + symbol["st_size"]]))
            callees = set()
            for index, (operation, registers, _, constant) in enumerate(code):
                place = start + index * INSTRUCTION.size
                target = targets.get(place, {"st_shndx": symbol["st_shndx"], "st_value": place})
                if operation == CALL and registers and target["st_shndx"] != "SHN_UNDEF":
                    callees.add(starts[target["st_shndx"], target["st_value"] + (constant + 1) * INSTRUCTION.size])
            functions[symbol.name] = callees
        return functions


def chains(name):
    return [[name, *rest] for callee in probe_functions()[name] for rest in chains(callee)] or [[name]]


def test_the_probe_is_at_most_6_frames_deep():
    deepest = max((chain for name in probe_functions() for chain in chains(name)), key=len)
    assert 3 < len(deepest) <= 6, deepest


def includes():
    """Pairs of modules, which are paths with no suffix."""
    for folder in ("bpf", "lib", "daemon", "client"):
        for path in (SOURCE / folder).rglob("*.[ch]"):
            module = str(path.relative_to(SOURCE)).split(".")[0]
            for included in re.findall(r'^#include "([^".]*)\.', path.read_text(), flags=re.M):
                if included != module:
                    yield module, included


def test_no_modules_include_each_other_in_a_circle():
    graph = graphlib.TopologicalSorter()
    for module, included in includes():
        graph.add(module, included)
    assert len(list(graph.static_order())) > 100


def test_a_folder_uses_only_those_below_it():
    def layer(module):
        folder = "/".join(module.split("/")[:-1][:2])
        return LAYERS.index(folder) if folder in LAYERS else None

    for module, included in includes():
        if layer(module) is not None and layer(included) is not None:
            assert layer(included) <= layer(module), f"{module} includes {included}"
        assert not (module.startswith("client/") and included.startswith("daemon/")), module
        assert included != "daemon/bpf/skeleton" or module.startswith("daemon/bpf/"), module


def test_no_folder_has_many_more_than_30_files():
    folders = [folder for top in ("bpf", "lib", "daemon", "client") for folder in (SOURCE / top).glob("**")]
    sizes = {folder: len(list(folder.glob("*.[ch]"))) for folder in folders}
    assert 20 < max(sizes.values()) <= 33, sizes
