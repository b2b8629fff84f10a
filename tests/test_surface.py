import dataclasses
import inspect
import json
import re
import typing

import click
from click.testing import CliRunner

import kpedge
from kpedge import cli
from kpedge.kv import native
from tests.support import PAIRS, ROOT
from tests.surface import keys, require


def usage(name, command):
    yield name
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for place, each in enumerate(arguments):
        yield f"{name}: argument {place}{'...' * (each.nargs < 0)}{' required' * each.required}"
    for each in command.params:
        if isinstance(each, click.Option):
            values = getattr(each.type, "choices", ["" if each.is_flag else "VALUE" + "..." * each.multiple])
            yield from (
                f"{name}: {flag} {value}".strip() for flag in (*each.opts, *each.secondary_opts) for value in values
            )
    for word, each in getattr(command, "commands", {}).items():
        yield from usage(f"{name} {word}", each)


def fields(kind):
    """The paths of a result's fields. Its type's name is internal, and an exported type is listed by itself."""
    if dataclasses.is_dataclass(kind) and kind.__name__ not in kpedge.__all__:
        yield from own_fields(kind)
    for each in typing.get_args(kind):
        yield from fields(each)


def own_fields(kind):
    for name, each in typing.get_type_hints(kind).items():
        yield name
        yield from (f"{name}.{inner}" for inner in fields(each))


def members(thing):
    """Those that the manual shows in its code. All others are internal, with or without an underscore."""
    owner = type(thing).__name__
    code = " ".join(re.findall(r"```.*?```|`.*?`", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL))
    shown = set(re.findall(r"\w+", code))
    for name in dir(thing):
        if name not in shown and (name, owner) != ("__init__", "Workspace"):
            continue
        yield f"{owner}.{name}"
        if callable(method := getattr(thing, name)):
            for place, each in enumerate(inspect.signature(method).parameters.values()):
                where = "by name" if each.kind == each.KEYWORD_ONLY else place
                if each.name in shown or each.default is each.empty:
                    yield f"{owner}.{name}: {each.replace(annotation=each.empty)}, {where}"
            yield from (f"{owner}.{name} gives {each}" for each in fields(typing.get_type_hints(method).get("return")))


def test_commands_and_flags_stay():
    require("command", usage("kpedge", cli.kpedge))


def test_python_names_arguments_and_results_stay(workspace):
    found = [*kpedge.__all__, *members(workspace), *members(workspace.chat()), *members(kpedge.KpedgeError())]
    for name in kpedge.__all__:
        if dataclasses.is_dataclass(kind := getattr(kpedge, name)):
            found += [f"{name}.{each}" for each in own_fields(kind)]
    require("python", found)


def test_json_fields_stay(note, write, tiny_models, tmp_path, monkeypatch):
    """What lies deeper is one of Python's results."""
    monkeypatch.chdir(tmp_path)
    write("pairs.csv", PAIRS)
    write("questions.csv", "question,answers\nWhat is the cat called?,Biscuit\n")
    (tmp_path / "tiny.gguf").symlink_to(tiny_models["qwen3"])
    commands = """add note.txt; sync; list; show note; search cat; ask Who? --max-tokens 1; pin note; verify;
        shrink note; shrink note --method quantize; export note -o note.kpack; import note.kpack --pack copy;
        rename copy other; remove other --yes; style make loud --pairs pairs.csv; style calibrate loud; style list;
        style remove loud; model list; model pull tiny.gguf; model use tiny.gguf; config; doctor; eval questions.csv;
        bench --tokens 256; check Biscuit."""
    found = []
    for command in map(str.strip, commands.split(";")):
        done = CliRunner().invoke(cli.kpedge, [*command.split(), "--json"])
        assert done.exit_code == 0, done.stderr
        found += [f"{command}: {key}" for key in keys(json.loads(done.stdout), 1)]
    require("json", found)


def test_c_symbols_constants_and_structs_stay():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "native/include/kpedge.h").read_text(), flags=re.DOTALL)
    functions = [" ".join(each.split()) for each in re.findall(r"(?m)^KPEDGE_API ([^;]+);", header)]
    assert all(hasattr(native.library(), re.search(r"\w+(?=\()", each)[0]) for each in functions)
    found = [*functions, *re.findall(r"KPEDGE_\w+ (?:= )?\d+|typedef [\w ]+(?=;)", header)]
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, flags=re.DOTALL):
        fields = [" ".join(each.split()) for each in body.split(";")[:-1]]
        found += [f"{name}: {field}, {place}" for place, field in enumerate(fields) if "reserved" not in field]
    require("c", found)
