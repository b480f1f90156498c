"""What a parser knows about one file: its tree, its symbols and its comments."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from pygments.lexers import get_lexer_by_name
from tree_sitter import Language, Node, Parser, Tree

from fleetaudit.snapshot.languages import language_of

__all__ = ["Symbol", "blank_comments", "language_of", "parse", "symbols"]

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


@dataclass(frozen=True)
class Symbol:
    """A function, method or type. Lines are 1-based and inclusive, decorators included."""

    name: str
    start: int
    end: int


def parse(path: str, text: str) -> Tree | None:
    """The syntax tree, or None for a language with no grammar here."""
    # A header may be C or C++, and the C++ grammar reads both.
    by_suffix = {"tsx": "tsx", "h": "cpp"}.get(path.rpartition(".")[2])
    grammar = by_suffix or language_of(path, text)
    if grammar not in _GRAMMARS:
        return None
    return Parser(_load(grammar)).parse(text.encode())


def symbols(path: str, text: str) -> list[Symbol]:
    """Every symbol in source order, an outer one before those inside it."""
    tree = parse(path, text)
    found = []
    stack = [(tree.root_node, 1, "")] if tree else []
    while stack:
        node, start, scope = stack.pop()
        if name := _name_of(node):
            end_row, end_column = node.end_point
            found.append(Symbol(scope + name, start, end_row + bool(end_column)))
            scope = f"{scope}{name}."[-_MAX_SCOPE:]
        stack += [(child, first, scope) for child, first in _children(node, start)][::-1]
    return found


def blank_comments(path: str, text: str) -> str:
    """The text without comments and Python docstrings, each line keeping its number."""
    if tree := parse(path, text):
        blanked = _blank_parsed(tree, text, python=language_of(path, text) == "python")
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
