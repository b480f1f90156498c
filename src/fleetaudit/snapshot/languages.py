"""Which programming language a file is written in."""

import posixpath
import re

_SUFFIXES = {
    "python": "py pyi pyw ipynb",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx mts cts",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt kts",
    "swift": "swift",
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp hxx ino cu",
    "csharp": "cs",
    "ruby": "rb rake",
    "php": "php",
    "astro": "astro",
    "clojure": "clj cljs cljc",
    "cython": "pyx",
    "dart": "dart",
    "elixir": "ex exs",
    "elm": "elm",
    "erlang": "erl hrl",
    "fortran": "f90 f95",
    "fsharp": "fs fsx",
    "gdscript": "gd",
    "groovy": "groovy",
    "haskell": "hs",
    "html": "html htm erb ejs hbs jinja jinja2 j2 twig jsp cshtml razor",
    "julia": "jl",
    "lua": "lua",
    "nim": "nim",
    "objective-c": "m mm",
    "ocaml": "ml",
    "perl": "pl pm",
    "powershell": "ps1 psm1",
    "r": "r",
    "scala": "scala",
    "shell": "sh bash zsh ksh",
    "solidity": "sol",
    "sql": "sql",
    "svelte": "svelte",
    "vb.net": "vb",
    "vue": "vue",
    "zig": "zig",
}
_BY_SUFFIX = {f".{suffix}": name for name, known in _SUFFIXES.items() for suffix in known.split()}
_SHEBANG = re.compile(r"#!.{0,80}?\b(python|node|ruby|perl|php|lua|(?:ba|da|z|k)?sh\b)")


def language_of(path: str, text: str = "") -> str | None:
    """The language by the file's suffix or, given its text, by its `#!` line."""
    if language := _BY_SUFFIX.get(posixpath.splitext(path)[1].lower()):
        return language
    if not (shebang := _SHEBANG.match(text)):
        return None
    program = shebang[1]
    return "shell" if program.endswith("sh") else {"node": "javascript"}.get(program, program)
