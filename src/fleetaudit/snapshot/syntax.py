"""What a parser knows about one file: its tree, its symbols and its comments."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path

import tree_sitter
from pygments.lexers import get_lexer_by_name
from tree_sitter import Language, Node, Parser, Tree

from fleetaudit.domain.text import digest
from fleetaudit.snapshot.languages import language_of

__all__ = [
    "Kind",
    "Symbol",
    "blank_comments",
    "definitions",
    "edition",
    "language_of",
    "parse",
    "symbols",
]

# Each grammar's module, after "tree_sitter_", and the function that loads it.
_GRAMMARS = {
    name: (name, "language")
    for name in (
        "python",
        "javascript",
        "go",
        "rust",
        "java",
        "kotlin",
        "swift",
        "c",
        "cpp",
        "ruby",
    )
} | {
    "csharp": ("c_sharp", "language"),
    "php": ("php", "language_php"),
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
}
_LEXERS = {"astro": "html", "svelte": "html", "vue": "html"}
_LEXED_COMMENT = re.compile(r"Token\.Comment(?!\.(Preproc|Hashbang))")

_DEFINITION = re.compile(
    r"(abstract_class|annotation_type|class|constructor|destructor|enum|function|generator_function"
    r"|interface|macro|method|object|protocol|record|struct|trait|type|type_alias|typealias)"
    r"_(declaration|definition)"
    r"|(enum|function|impl|mod|struct|trait|type|union)_item"
    r"|type_spec|type_alias|local_function_statement|method|singleton_method"
)
_DEFINITION_IF_BODY = re.compile(
    r"(class|enum|struct|union)_specifier|class|module|internal_module|property_declaration"
)
_FIXED_NAMES = {
    "init_declaration": "init",
    "deinit_declaration": "deinit",
    "subscript_declaration": "subscript",
    "secondary_constructor": "constructor",
    "anonymous_initializer": "init",
}
# JavaScript names a function by binding it: the fields that hold the name and the value.
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "public_field_definition": ("name", "value"),
    "field_definition": ("property", "value"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration"}
_DECORATORS = {"decorator", "attribute_item"}
_MAX_SCOPE = 300
_ROUTINE = re.compile(
    r"function|method|constructor|destructor|init_|initializer|macro|subscript|property"
)
_UNNAMED_ROUTINES = {
    *_FUNCTION_VALUES,
    "lambda",
    "lambda_literal",
    "func_literal",
    "closure_expression",
}
# What defines a constant, a field or a macro, and the field that holds its name.
_VALUES = {
    "assignment": "left",
    "init_declarator": "declarator",
    "field_definition": "property",
    **dict.fromkeys(
        ("variable_declarator", "public_field_definition", "const_spec", "var_spec", "const_item"),
        "name",
    ),
    **dict.fromkeys(
        (
            "static_item",
            "preproc_def",
            "preproc_function_def",
            "property_declaration",
            "const_element",
        ),
        "name",
    ),
}
_SCRIPT = re.compile(r"(?s)(<script\b[^>]{0,300}>)(.*?)(?:</script>|\Z)")
_GRAMMAR_FILE = (".y", ".yy", ".l")


class Kind(Enum):
    ROUTINE = auto()
    TYPE = auto()
    VALUE = auto()


@dataclass(frozen=True)
class Symbol:
    """A function, method or type. Lines are 1-based and inclusive, decorators included."""

    name: str
    start: int
    end: int
    kind: Kind = field(default=Kind.ROUTINE, compare=False)


def parse(path: str, text: str) -> Tree | None:
    """The syntax tree, or None for a language with no grammar here."""
    # A header may be C or C++, and the C++ grammar reads both.
    by_suffix = {"tsx": "tsx", "h": "cpp"}.get(path.rpartition(".")[2])
    grammar = by_suffix or language_of(path, text)
    if grammar not in _GRAMMARS:
        return None
    return Parser(_load(grammar)).parse(text.encode())


@cache
def edition() -> str:
    """Changes with any upgrade that could outline a file differently."""
    packages = Path(tree_sitter.__file__).parents[1].glob("tree_sitter*.dist-info")
    return digest(Path(__file__).read_text("utf-8"), *sorted(each.name for each in packages))


def symbols(path: str, text: str) -> list[Symbol]:
    """Every symbol in source order, an outer one before those inside it."""
    return _outline(parse(path, text), outer=False)


def definitions(path: str, text: str) -> list[Symbol]:
    """What other code can name: constants and fields too, but nothing inside a function.

    Findings are anchored in `symbols`, which therefore cannot learn new forms, as this can.
    """
    if language_of(path) in _LEXERS:
        scripts = _only(text, [found.span(2) for found in _SCRIPT.finditer(text)])
        return _outline(parse("script.ts", scripts), outer=True)
    if path.endswith(_GRAMMAR_FILE):
        code = re.finditer(r"(?ms)^%\{(.*?)(?:^%\}|\Z)|^%%.*?(?:^%%(.*)|\Z)", text)
        text, path = (
            _only(text, [each.span(each.lastindex) for each in code if each.lastindex]),
            "code.c",
        )
    return _outline(parse(path, text), outer=True)


def _only(text: str, spans: list[tuple[int, int]]) -> str:
    """These parts, each on its own lines."""
    parts, done = [], 0
    for start, end in spans:
        parts += ["\n" * text.count("\n", done, start), text[start:end]]
        done = end
    return "".join(parts)


def _outline(tree: Tree | None, *, outer: bool) -> list[Symbol]:
    found = []
    stack = [(tree.root_node, 1, "", outer)] if tree else []
    while stack:
        node, start, scope, takes_values = stack.pop()
        name, kind = _name_of(node) if _may_define(node.type) else None, _kind_of(node.type)
        if not name and takes_values and (value := _value_name(node)):
            found.append(Symbol(scope + value, start, _last_line(node), Kind.VALUE))
        if name:
            found.append(Symbol(scope + name, start, _last_line(node), kind))
            scope = f"{scope}{name}."[-_MAX_SCOPE:]
        if not (outer and name and kind is Kind.ROUTINE):
            takes_values = takes_values and node.type not in _UNNAMED_ROUTINES
            stack += [(*each, scope, takes_values) for each in _children(node, start)][::-1]
    return found


@cache
def _may_define(node_type: str) -> bool:
    is_listed = node_type in _FIXED_NAMES or node_type in _BINDINGS
    return bool(
        is_listed or _DEFINITION.fullmatch(node_type) or _DEFINITION_IF_BODY.fullmatch(node_type)
    )


@cache
def _kind_of(node_type: str) -> Kind:
    return Kind.ROUTINE if node_type in _BINDINGS or _ROUTINE.search(node_type) else Kind.TYPE


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row + bool(column)


def _value_name(node: Node) -> str | None:
    if node.type not in _VALUES:
        return None
    unlabelled = (
        each for each in node.named_children if each.type in ("variable_declaration", "name")
    )
    name = _spelling(node.child_by_field_name(_VALUES[node.type]) or next(unlabelled, None))
    value = node.child_by_field_name("value")
    if value and re.match(rb"(await )?(require|import)\(", value.text or b""):
        return None
    found = re.match(r"[*\s]*([\w$]+)\s*($|[:\[])", name)
    return found[1] if found else None


def blank_comments(path: str, text: str) -> str:
    """The text without comments and Python docstrings, each line keeping its number."""
    if tree := parse(path, text):
        blanked = _blank_parsed(tree, text, python=language_of(path, text) == "python")
        if tree.root_node.has_error and language_of(path) == "kotlin":
            blanked = _blank_lexed("kotlin", text)  # its grammar gives up on much that is valid
    elif language := language_of(path, text):
        blanked = _blank_lexed(language, text)
    else:
        return text
    pairs = zip(text.split("\n"), blanked.split("\n"), strict=True)
    return "\n".join(old if old == new else new.rstrip() for old, new in pairs)


@cache
def _load(grammar: str) -> Language:
    module, loader = _GRAMMARS[grammar]
    return Language(getattr(importlib.import_module(f"tree_sitter_{module}"), loader)())


def _name_of(node: Node) -> str | None:
    field = node.child_by_field_name
    if node.type in _FIXED_NAMES:
        return _FIXED_NAMES[node.type]
    if node.type in _BINDINGS:
        name, value = map(field, _BINDINGS[node.type])
        return _spelling(name) if value and value.type in _FUNCTION_VALUES else None
    if not _DEFINITION.fullmatch(node.type) and not (
        _DEFINITION_IF_BODY.fullmatch(node.type)
        and any(map(field, ("body", "accessors", "computed_value")))
    ):
        return None
    if declarator := field("declarator"):  # C wraps the name in pointers and parameters
        while declarator.type.endswith("_declarator") and declarator.named_children:
            inner = declarator.child_by_field_name("declarator")
            declarator = inner or declarator.named_children[-1]
        return _spelling(declarator)
    name_text = _spelling(field("name") or field("type"))
    if (receiver := field("receiver")) and receiver.named_children:  # a Go method
        return f"{_spelling(receiver.named_children[0].child_by_field_name('type'))}.{name_text}"
    return name_text


def _spelling(node: Node | None) -> str:
    """A name without its type arguments, quotes and pointer marks, scopes joined by dots."""
    text = node.text.decode() if node and node.text else ""
    if "operator" not in text:
        text = re.sub(r"(?<=\w)(<.*>|\[.*\])|^[*&](?=\w)|['\"]", "", text, flags=re.DOTALL)
    return " ".join(text.replace("::", ".").split())


def _children(node: Node, start: int) -> Iterator[tuple[Node, int]]:
    """Each inner child and its first line, counting the decorators or `export` before it.

    The line is handed down because tree-sitter searches for a parent from the root.
    """
    decorated = None
    for child in node.named_children:
        first = start if node.type in _WRAPPERS else decorated or child.start_point[0] + 1
        decorated = first if child.type in _DECORATORS else None
        if child.child_count:
            yield child, first


def _walk(tree: Tree) -> Iterator[Node]:
    stack = [tree.root_node]
    while stack:
        yield (node := stack.pop())
        stack += node.named_children


def _blank_parsed(tree: Tree, text: str, *, python: bool) -> str:
    source = bytearray(text.encode())
    for node in _walk(tree):
        docstring = python and _is_bare_string(node)
        if docstring or node.type.endswith("comment"):
            span = slice(node.start_byte, node.end_byte)
            blank = re.sub(rb"[^\n]", b" ", source[span])
            if docstring and node.parent and node.parent.named_child_count == 1:
                blank = re.sub(rb"^   ", b"...", blank)  # a body cannot be empty
            source[span] = blank
    return source.decode()


def _is_bare_string(node: Node) -> bool:
    return (
        node.type == "expression_statement"
        and node.child_count == 1
        and node.children[0].type in ("string", "concatenated_string")
    )


def _blank_lexed(language: str, text: str) -> str:
    lexer = get_lexer_by_name(_LEXERS.get(language, language))
    characters = list(text)
    # Some lexers end a comment only at a newline.
    for start, kind, value in lexer.get_tokens_unprocessed(text + "\n"):
        value = value.rstrip("\n")
        if _LEXED_COMMENT.match(str(kind)) and text.startswith(value, start):
            characters[start : start + len(value)] = re.sub(r"[^\n]", " ", value)
    return "".join(characters)
